"""Import, export, cutting and redaction."""
