"""Finds the clone that a folder is in, without opening it."""

from pathlib import Path


def root_of(folder: Path) -> Path | None:
    for place in (folder, *folder.resolve().parents):
        bare = (place / "objects").is_dir() and (place / "HEAD").is_file()
        if bare or (place / ".git").exists():
            return place
    return None
