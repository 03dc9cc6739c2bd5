"""Patches for Git that give a field another value, each checked by rendering again."""
