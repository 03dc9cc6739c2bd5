"""Programs that write to objects, as data: one YAML entry each."""
