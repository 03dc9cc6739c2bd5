"""What would become of an edit, and the plans that make it hold."""
