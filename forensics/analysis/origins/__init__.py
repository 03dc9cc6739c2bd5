"""The line in Git that decides a value, and the commit that changed that value."""
