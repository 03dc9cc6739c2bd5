"""Field paths with wildcards, such as `webhooks[name=*].clientConfig.caBundle`."""

from fnmatch import fnmatchcase
from functools import cache

from forensics.kube.paths import Key, Path, Step, parse_path

parsed = cache(parse_path)


def inside(path: Path, pattern: str) -> bool:
    """Whether a field is one that the pattern names, or lies in one."""
    return len(path) >= len(parsed(pattern)) and touches(path, pattern)


def touches(path: Path, pattern: str) -> bool:
    """The same, or whether the field could hold one."""
    return all(map(_fits, path, parsed(pattern)))


def _fits(step: Step, wanted: Step) -> bool:
    if isinstance(wanted, Key):
        have = dict(step.fields) if isinstance(step, Key) else {}
        return all(k in have and fnmatchcase(str(have[k]), str(v)) for k, v in wanted.fields)
    return not isinstance(step, Key) and fnmatchcase(str(step), str(wanted))
