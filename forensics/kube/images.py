"""References to container images."""

import re

_IMAGE = re.compile(r"(.*?)(?::([^:/@]*))?(?:@(.*))?", re.DOTALL)


def split_image(image: str) -> tuple[str, str, str]:
    """Its name, tag and digest. A registry's port is part of the name."""
    found = _IMAGE.fullmatch(image)
    assert found
    name, tag, digest = found.groups("")
    return name, tag, digest
