"""A Git repository that the lab's Git daemon serves."""

import os
import shutil
import subprocess

import yaml

# No signing, hooks or identity from the user's own configuration.
_ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class Repository:
    def __init__(self, folder, url):
        self.folder = folder
        self.url = url
        folder.mkdir(parents=True)
        self.git("init", "--initial-branch=main")

    def git(self, *args):
        env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        author = ["-c", "user.name=alice", "-c", "user.email=alice@example.com"]
        return subprocess.run(
            ["git", *author, *args],
            cwd=self.folder,
            env=env | _ISOLATED,
            check=True,
            capture_output=True,
            text=True,
        ).stdout.strip()

    def commit(self, files, message="Change the manifests", author="alice"):
        """Each file is a manifest, a list of them, text, or None to remove it. Returns the SHA."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, str):
                path.write_text(content)
            else:
                documents = content if isinstance(content, list) else [content]
                path.write_text(yaml.safe_dump_all(documents))
        self.git("add", "--all")
        signed = f"--author={author} <{author}@example.com>"
        self.git("commit", "--allow-empty", signed, "--message", message)
        return self.head()

    def revert(self):
        self.git("revert", "--no-edit", "HEAD")
        return self.head()

    def archive(self, clone):
        """Zips a new clone, which says nothing of the machine that made it."""
        bare_bones = "--template=", "--no-local", "--config=core.logAllRefUpdates=false"
        self.git("clone", *bare_bones, ".", str(clone))
        self.git("-C", str(clone), "remote", "remove", "origin")
        shutil.make_archive(str(clone), "zip", clone)

    def head(self):
        return self.git("rev-parse", "HEAD")
