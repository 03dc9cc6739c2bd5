"""A stand-in for the API server's managedFields. It follows the rules for Update managers."""

import json

from forensics.kube.paths import Key, within
from forensics.kube.values import ABSENT


def leaves(value, path=()):
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from leaves(item, (*path, name))
    elif path[-1:] in (("containers",), ("env",), ("ownerReferences",)):
        names = ("uid",) if path[-1] == "ownerReferences" else ("name",)
        for item in value:
            yield from leaves(item, (*path, Key.of(item, names)))
    else:
        yield path


def _fields(paths):
    tree = {}
    for path in paths:
        node = tree
        for step in path:
            key = isinstance(step, Key) and json.dumps(dict(step.fields), separators=(",", ":"))
            node = node.setdefault(f"k:{key}" if key else f"f:{step}", {})
    return tree


def hand_over(held, changes, manager, subresource, time):
    """Moves the changed fields in `held` to the manager, and returns the managedFields."""
    if subresource == "scale":
        # A 0 drops replicas from managedFields, and `scale` never adds it again.
        was_held = any(("spec", "replicas") in entry["paths"] for entry in held.values())
        changes = [c if c.new and was_held else c._replace(new=ABSENT) for c in changes]
    for entry in held.values():
        entry["paths"] = [p for p in entry["paths"] if not any(within(p, c.path) for c in changes)]
    taken = [
        path
        for change in changes
        if change.new is not ABSENT
        for path in leaves(change.new, change.path)
        if path[0] not in ("apiVersion", "kind") and path[-2:] != ("metadata", "name")
    ]
    if taken:
        entry = held.setdefault((manager, subresource), {"paths": []})
        entry["paths"] += taken
        entry["time"] = None if subresource == "scale" else time
    return [
        {"manager": key[0], "operation": "Update", "fieldsV1": _fields(entry["paths"])}
        | ({"subresource": key[1]} if key[1] else {})
        | ({"time": entry["time"]} if entry["time"] else {})
        for key, entry in held.items()
        if entry["paths"]
    ]
