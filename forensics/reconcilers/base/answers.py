"""Answers that are yes, no, or None for unknown."""


def all_of(*answers: bool | None) -> bool | None:
    return False if False in answers else all(answers) or None
