"""How a reconciler turns its sources, at a revision, into manifests."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from forensics.evidence.observations import Observation
from forensics.kube.paths import Path, get, put
from forensics.kube.values import Object
from forensics.recipes.inputs import File, Inputs, Tree
from forensics.recipes.positions import load
from forensics.recipes.repository import Unavailable

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Checkout(NamedTuple):
    #: "" if the evidence lacks it.
    url: str
    revision: str


class Sightings(NamedTuple):
    """The commits at which others found a branch."""

    #: In answer to the very write, or "".
    at_once: str
    #: At about that time, the closest first.
    around: tuple[str, ...]


class Given(NamedTuple):
    """A cluster object whose fields go into the rendering."""

    version: Observation
    fields: tuple[Path, ...]

    @property
    def object(self) -> Object:
        """Only those fields."""
        kept: Object = {}
        for path in self.fields:
            kept = put(kept, path, get(self.version.object, path))
        return kept


@dataclass(frozen=True)
class Plain:
    """YAML or JSON that needs no program."""

    texts: Sequence[str]
    #: The files that a reconciler would render too, but that are in another language.
    omitted: Sequence[str] = ()


@dataclass(frozen=True)
class Kustomize:
    folder: File
    #: Stands in for the folder's own, which need not exist.
    kustomization: Object
    #: Whether a kustomization may load files from above its own folder.
    unrestricted: bool = False


@dataclass(frozen=True)
class Helm:
    chart: File
    release: str
    namespace: str
    #: The texts of values files. A later one wins.
    values: Sequence[str] = ()
    #: Each a flag (`set`, `set-string` or `set-file`), a key, and the value or the file's text.
    parameters: Sequence[tuple[str, str, str]] = ()
    #: Whether the chart's own values.yaml counts.
    defaults: bool = True
    kube_version: str = ""
    api_versions: Sequence[str] = ()
    #: Kustomizations without resources, applied in turn to what Helm renders.
    overlays: Sequence[Object] = ()
    #: A chart that is in no repository. `chart` then only names it in notes.
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Computed:
    """Objects that a reconciler works out by itself."""

    objects: Callable[["Workshop"], Sequence[Object]]


Tool: TypeAlias = Plain | Kustomize | Helm | Computed


@dataclass(frozen=True)
class Build:
    """One source's share of the manifests."""

    tool: Tool
    #: Rewrites the text of each rendered document.
    substitute: Callable[[str], str] | None = None
    #: The `labels` and `annotations` that are then set on every object.
    metadata: Mapping[str, Object] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """Making one reads no repository.

    A plan reads files and `objects` only through its `Inputs`, so that any of them can be changed
    to see what moves. It reads values files from the weakest to the strongest, and only then
    raises `Unavailable` for a chart that is out of reach.
    """

    checkouts: tuple[Checkout, ...]
    #: The reconciler's own object comes first.
    objects: tuple[Given, ...]
    #: Where two render one object, the later wins.
    plans: tuple[Callable[[Inputs], Build], ...]
    #: Why a line that moves the field may still not be its origin.
    doubts: tuple[str, ...] = ()
    #: What may explain a rendering that differs from the live object.
    caveats: tuple[str, ...] = ()
    #: The checkouts that name a branch, which was read at a commit that nobody noted.
    polled: Mapping[int, Sightings] = field(default_factory=dict)
    #: Its own object is the template, and holds the values of many like objects.
    generates: bool = False
    #: The keys that a template's conditions test.
    switches: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Upcoming:
    """A reconciler's next run: its present settings, and what it follows."""

    #: Each checkout is at the revision that it last read, or at "".
    recipe: Recipe
    #: For each checkout the branch, tag or commit, as written.
    targets: tuple[str, ...]
    #: Where its own object takes Helm values, and lists of Kustomize patches.
    values: tuple[Path, ...] = ()
    patches: tuple[Path, ...] = ()
    #: Why a commit to its checkouts is not enough for it to read them again.
    packaged: str = ""
    #: Where its own object has the template of what it makes.
    template: Path = ()
    #: From its own object, the one to be made and a field: the setting for just that one.
    exception: Callable[[Object, Object, Path], tuple[Path, str] | None] | None = None


class Workshop(Protocol):
    """The clones and programs at hand."""

    @property
    def chosen(self) -> bool:
        """Whether the user named the clones, and so wants to hear why one does not serve."""

    def checkout(self, wanted: Checkout) -> Tree:
        """Raises `Unavailable`."""

    def gather(self, tool: Kustomize | Helm, inputs: Inputs) -> None:
        """Reads what `run` would, and runs nothing. Raises `Unavailable`."""

    def authors(self, revision: str) -> Iterator[tuple[str, str]]:
        """The name and address on each recent commit up to a revision. Raises `Unavailable`."""

    def run(self, tool: Kustomize | Helm, inputs: Inputs) -> str:
        """The YAML that the real program prints. Raises `Unavailable`."""


def inputs_of(recipe: Recipe, workshop: Workshop) -> Inputs:
    def tree(wanted: Checkout) -> Tree | str:
        try:
            return workshop.checkout(wanted)
        except Unavailable as error:
            return str(error)

    objects = {given.version.identity: given.object for given in recipe.objects}
    return Inputs(tuple(map(tree, recipe.checkouts)), objects)


def kustomization_file(inputs: Inputs, folder: File) -> File | None:
    return next(filter(inputs.is_file, (folder / name for name in KUSTOMIZATION_NAMES)), None)


def read_mapping(inputs: Inputs, file: File) -> Object:
    """The caller may change its top level only."""
    try:
        found = load(inputs.text(file)) or {}
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise Unavailable(f"{file.path} is no YAML mapping at that revision.")
    return dict(found)
