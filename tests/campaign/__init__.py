"""Random edits, judged by real controllers: `make campaign`."""
