"""What an ApplicationSet's generators give once the reviewed commit is on its branch."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from forensics.checks.review.rendering import rendered, revisions_of
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, get, put
from forensics.kube.values import Object, dig, mapping, mappings, string
from forensics.recipes.inputs import File, Inputs, Tree
from forensics.recipes.recipe import Checkout, Workshop
from forensics.recipes.repository import Unavailable, address
from forensics.reconcilers.argocd.generators import git
from forensics.reconcilers.argocd.generators.applications import checkouts, generate, name_of
from forensics.reconcilers.argocd.generators.parameters import checkout
from forensics.reconcilers.argocd.generators.plain import flat
from forensics.reconcilers.argocd.reader import ArgoApp, repository, source_specs

_PINNED = re.compile(r"[0-9a-f]{7,64}|refs/tags/.*|v?\d+\.\d+\.\d+.*")


class Output(NamedTuple):
    applications: dict[str, Object]
    #: Why there may be more.
    unknown: str | None = None


class _Move(NamedTuple):
    """A branch of the Application's sources, and where it goes."""

    branch: Checkout
    old: str
    new: str


class Generators:
    def __init__(
        self,
        app: ArgoApp,
        revision: str,
        workshop: Workshop,
        given: Mapping[str, Sequence[Object]],
    ) -> None:
        self.workshop, self.given = workshop, given
        sources, words = source_specs(app.spec), revisions_of(app, revision)
        # Which source a lone commit is for is not known, so it is tried on each.
        words = words * len(sources) if len(words) == 1 else words
        olds = (*app.revisions, *[""] * len(sources))
        self._moves = [
            _Move(Checkout(repository(s), string(s, "targetRevision") or "HEAD"), old, new)
            for s, old, new in zip(sources, olds, map(str.lower, words), strict=False)
            if not s.get("chart")
        ]

    def follows(self, manifest: Object) -> bool:
        """Whether one of its Git generators reads the branch that is under review."""
        return any(self._move(wanted) for wanted in _read_by(manifest))

    def reads_elsewhere(self, manifest: Object) -> bool:
        return not all(self._move(wanted) for wanted in _read_by(manifest))

    def blind(self, manifest: Object) -> str | None:
        """Why the reviewed commit cannot be read for it."""
        trees = (self._tree(wanted) for wanted in _read_by(manifest) if self._move(wanted))
        return next((tree for tree in trees if isinstance(tree, str)), None)

    def lagging(self, manifest: Object) -> Iterator[str]:
        for wanted in filter(self._move, _read_by(manifest)):
            tree, head = self._tree(wanted), self._open(wanted)
            if isinstance(tree, str) or isinstance(head, str):
                continue
            try:
                if tree.clone.commit(tree.commit).cut or tree.clone.descends(
                    tree.commit, head.commit
                ):
                    continue
            except Unavailable:
                continue
            yield (
                f"The revision lacks the newest commit of {wanted.revision}, so what was added "
                "there since counts as removed. Review the merge instead."
            )

    def output(self, manifest: Object, *, before: bool = False) -> Output:
        trees = tuple(self._tree(wanted, before) for wanted in checkouts(manifest))
        shares = generate(manifest, Inputs(trees, {}), self.workshop)
        apps = {name_of(app): app for share in shares for app in share.applications}
        return Output(apps, next((share.unknown for share in shares if share.unknown), None))

    def final(self, manifest: Object) -> Output:
        """`argocd appset generate` reads a branch as it is, so it gives way on that branch."""
        own, given = self.output(manifest), self.given.get(name_of(manifest))
        if given is None or (self.follows(manifest) and not own.unknown):
            return own
        return Output({name_of(app): app for app in given})

    def with_lists(self, parent: Observation, *, before: bool = False) -> Observation:
        """With a list in place of each Git generator that follows. Raises `Unavailable`."""
        obj, go = parent.object, dig(parent.object, "spec", "goTemplate") is True
        for place in _git_generators(obj, ("spec",)):
            generator = get(obj, place)
            spec = mapping(generator, "git")
            if not self._move(checkout(spec)):
                continue
            if "{{" in str([spec.get("files"), spec.get("directories")]):
                raise Unavailable("A Git generator's paths are themselves templates.")
            inputs = Inputs((self._tree(checkout(spec), before),), {})
            values = mapping(spec, "values")
            more = {"values": values} if go else dict(flat(values, "values."))
            found = [more | own for own in git.parameters(spec, inputs, File(0), go)]
            listed = {"elements": found, "template": mapping(spec, "template")}
            rest = {key: value for key, value in generator.items() if key != "git"}
            obj = put(obj, place, rest | {"list": listed})
        return replace(parent, body=obj, content_hash=None)

    def manifests(self, app: ArgoApp) -> list[Object] | None:
        """Another Application's, at the commit. None unless all of them render."""
        revisions = []
        for source in source_specs(app.spec):
            wanted = Checkout(repository(source), string(source, "targetRevision") or "HEAD")
            revisions.append(move.new if (move := self._move(wanted)) else wanted.revision)
        objects, failures = rendered(app, revisions, self.workshop)
        return None if failures else objects

    def _move(self, wanted: Checkout) -> _Move | None:
        """HEAD may be any branch, and a pinned source's commits come from any."""
        if _PINNED.fullmatch(wanted.revision):
            return None
        name = wanted.revision.removeprefix("refs/heads/")
        same = [m for m in self._moves if address(m.branch.url) == address(wanted.url)]
        tests: tuple[Callable[[str], object], ...] = (
            lambda branch: branch.removeprefix("refs/heads/") == name,
            lambda branch: "HEAD" in (branch, name) or _PINNED.fullmatch(branch),
        )
        return next((m for fits in tests for m in same if fits(m.branch.revision)), None)

    def _tree(self, wanted: Checkout, before: bool = False) -> Tree | str:
        if move := self._move(wanted):
            wanted = Checkout(wanted.url, move.old if before else move.new)
        return self._open(wanted)

    def _open(self, wanted: Checkout) -> Tree | str:
        try:
            return self.workshop.checkout(wanted)
        except Unavailable as error:
            return str(error)


def _git_generators(manifest: Object, place: Path) -> Iterator[Path]:
    """Within a merge too, which is not evaluated."""
    for number, generator in enumerate(mappings(get(manifest, place), "generators")):
        own = (*place, "generators", number)
        if mapping(generator, "git"):
            yield own
        for kind in ("matrix", "merge"):
            yield from _git_generators(manifest, (*own, kind))


def _read_by(manifest: Object) -> list[Checkout]:
    places = _git_generators(manifest, ("spec",))
    return list(dict.fromkeys(checkout(get(manifest, (*place, "git"))) for place in places))
