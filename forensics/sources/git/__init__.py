"""Local clones, and the real programs that render what they hold."""
