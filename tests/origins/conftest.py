from tests.support.origins import programs, repo

__all__ = ["programs", "repo"]
