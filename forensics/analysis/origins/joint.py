"""The history of a generated field, with the generating object as each commit had it."""

from collections.abc import Sequence
from dataclasses import replace

from forensics.analysis.origins import commits
from forensics.analysis.origins.questions import Trace
from forensics.analysis.origins.rendering import Probe
from forensics.kube.values import Object
from forensics.recipes.inputs import File, Inputs, Tree
from forensics.recipes.recipe import Build, Computed
from forensics.recipes.repository import Unavailable


def last_change(trace: Trace, maker: Probe, made_from: Inputs) -> commits.Turn | None:
    """`maker` renders the generating object. None unless one history has all that is read."""
    trees = [t for t in (*made_from.trees, *trace.inputs.trees) if isinstance(t, Tree)]
    if len(made_from.trees) != 1 or len(trees) != 1 + len(trace.inputs.trees):
        return None
    probe, given = trace.probe, trace.probe.recipe.objects[0]
    sources = range(len(trace.inputs.trees))

    def generated(outer: Inputs) -> Sequence[Object]:
        if (manifest := maker.manifest(outer)) is None:
            return []
        then = given._replace(version=replace(given.version, body=manifest))
        replaced = {
            File(n, f.path): x for f, x in outer.replaced.items() for n in sources if f.path
        }
        inner = Inputs(outer.trees * len(sources), {given.version.identity: then.object}, replaced)
        try:
            return list(filter(None, [probe.manifest(inner)]))
        finally:
            outer.sought.update(File(0, file.path) for file in inner.sought)
            outer.read_files.update(
                {File(0, f.path): x for f, x in inner.read_files.items() if f.path}
            )

    plans = (lambda outer: Build(Computed(lambda _: generated(outer))),)
    both = replace(probe, recipe=replace(maker.recipe, plans=plans))
    own = (*trace.lines, *(trace.above.lines if trace.above else ()))
    lines = [line._replace(file=File(0, line.file.path)) for line in own if line.file.path]
    try:
        newest = next((tree for tree in trees if all(tree.follows(t) for t in trees)), None)
        start = made_from.with_tree(0, newest) if newest else None
        if start and probe.field.same(both.value(start), probe.value(trace.inputs)):
            return commits.last_change(both, start, 0, lines)
    except Unavailable:
        pass
    return None
