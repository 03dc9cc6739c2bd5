"""What is asked about a value, and the renderings that may answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from forensics.analysis.origins import describe, polling
from forensics.analysis.origins.candidates import Line
from forensics.analysis.origins.rendering import Field, Probe
from forensics.evidence.observations import Observation
from forensics.kube.paths import Path
from forensics.kube.tokens import same_but_for_tokens, token_key
from forensics.kube.values import ABSENT
from forensics.recipes.inputs import Inputs
from forensics.recipes.positions import read
from forensics.recipes.recipe import Workshop
from forensics.recipes.repository import Unavailable
from forensics.reconcilers.base import Link, Renders
from forensics.reconcilers.estate import Estate
from forensics.results.causes import Origin


@dataclass(frozen=True)
class Question:
    version: Observation
    #: () asks what made the object, or with `gone` what took it away.
    path: Path
    #: What the write was applying, if that is known.
    revisions: Sequence[str] = ()
    #: The last version with another value.
    before: Observation | None = None
    gone: bool = False
    overrides: bool = True
    #: The reconciler to ask; else any that governs the field.
    link: Link | None = None
    depth: int = 0


@dataclass
class Trace:
    """An origin, with what is needed to change it and render again."""

    origin: Origin
    probe: Probe
    inputs: Inputs
    #: The lines that make up the rendered value. The last is the one that the origin names.
    lines: list[Line] = field(default_factory=list)
    #: Where that line is in a cluster object: that field's own trace.
    above: "Trace | None" = None


def probes(
    workshop: Workshop, view: Estate, link: Link, asked: Question
) -> Iterator[tuple[Probe, Inputs]]:
    """One for each revision that the object may be from."""
    assert isinstance(link.reconciler, Renders)
    child = asked.version
    opaque = bool(asked.path) and describe.has_token(read(child.object, asked.path))
    wanted = Field(child.identity, asked.path, child.object if asked.depth else None, opaque)
    for recipe in link.reconciler.recipes(view, link, child, asked.revisions):
        moment = max([child.moment, *(given.version.moment for given in recipe.objects)])
        for reading, inputs in polling.readings(workshop, recipe, moment):
            yield Probe(workshop, reading, wanted), inputs


def renders_live(view: Estate, probe: Probe, inputs: Inputs, asked: Question) -> bool | None:
    """None if it does not render at all."""
    try:
        manifest = probe.manifest(inputs)
    except Unavailable:
        return None
    value = probe.field.of(manifest)
    live = ABSENT if asked.gone else probe.field.of(asked.version.object)
    if probe.field.opaque:
        if isinstance(live, str) and not token_key(live):
            return same_but_for_tokens(probe.field.of(describe.scrubbed(view, manifest)), live)
        return (value is ABSENT) == (live is ABSENT)
    return probe.field.explains(describe.scrubbed(view, value), live)
