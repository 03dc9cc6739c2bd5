"""Ways to make an edit hold against Flux."""

from collections.abc import Iterator
from dataclasses import replace
from shlex import quote

from forensics.evidence.observations import Observation
from forensics.evidence.view import View
from forensics.kube.conditions import condition
from forensics.kube.identity import Identity
from forensics.kube.paths import format_path, format_pointer
from forensics.kube.tokens import contains_token
from forensics.kube.values import ABSENT
from forensics.reconcilers.base import (
    UNSPECIFIED,
    Edit,
    Link,
    Remedy,
    SourceEdit,
)
from forensics.reconcilers.base.edits import Verb
from forensics.reconcilers.flux import fields, marks, runs
from forensics.reconcilers.flux.kinds import MANAGERS
from forensics.reconcilers.flux.reader import SUSPEND, FluxObject

CLI = "flux"
_OVERRIDES = ("patches", "images", "components", "commonMetadata", "postBuild")


def suspension(parent: Observation) -> Remedy:
    name = parent.identity
    return Remedy(
        f"Suspend {name}",
        (_suspend(parent),),
        (f"No change reaches anything that {name} manages until it is resumed.",),
        (name,),
    )


def other_forms(parent: Identity, edit: Edit) -> Iterator[Remedy]:
    """The same edit, made so that a Kustomization does not take the field over."""
    target, value = edit.target.identity, edit.value
    if value is ABSENT or value is UNSPECIFIED or contains_token(value):
        return
    if marks.counts_only_in_source(edit.result, edit.path):
        return
    effect = f"{parent} shows no drift over it, and replaces it if a commit declares the field."
    if target.group_kind in MANAGERS and edit.path == SUSPEND and value is True:
        summary = f"Suspend {target} with the flux CLI, which {parent} leaves alone"
        yield replace(suspension(edit.target), summary=summary, delivers=True)
        return
    if fields.scales(edit) and type(value) is int:
        how, form = "with kubectl scale", replace(edit, manager="kubectl", subresource="scale")
    else:
        how, form = f"as {fields.TOLERATED}", replace(edit, manager=fields.TOLERATED)
    summary = f"Set {format_path(edit.path)} of {target} {how}, which {parent} leaves alone"
    yield Remedy(summary, (form,), (effect,), (target,), delivers=True)


def skip(parent: Identity, child: Observation) -> Remedy:
    target = child.identity
    return Remedy(
        f"Have {parent} skip {target}",
        (Edit(child, ("metadata", "annotations", marks.RECONCILE), "disabled"),),
        (f"No commit reaches {target}, it is not pruned, and Flux still says Ready.",),
        (target,),
    )


def ignore_rule(parent: FluxObject, edit: Edit) -> Remedy:
    target = edit.target.identity
    what = f"{format_path(edit.path)} of {target}" if edit.path else target
    upgrade = "resets the field" if edit.path else "makes it again"
    effect = f"The next upgrade of the release still {upgrade}."
    if not parent.runs_helm:
        effect = (
            f"Commits no longer change {format_path(edit.path)} of {target}. This needs "
            "kustomize-controller 1.9 or later: before that, the server drops spec.ignore."
        )
    rule = {
        "paths": [format_pointer(edit.result, edit.path)],
        "target": {"kind": target.kind, "name": target.name},
    }
    return Remedy(
        f"Have {parent.identity} ignore drift in {what}",
        (Edit.append(parent.observation, parent.ignore_path, rule),),
        (effect,),
        (parent.identity,),
    )


def commit(view: View, link: Link, edit: Edit) -> Remedy:
    parent = link.observation and FluxObject(view, link.observation)
    sources = parent.sources(parent.applied) if parent else ()
    effects = _obstacles(parent) if parent else ()
    return Remedy.commit(SourceEdit(link.parent, tuple(sources), (edit,)), tuple(effects))


def release(view: View, link: Link, edit: Edit) -> Remedy:
    """Kustomizations share one field manager, so each removes what only the other declares."""
    parent, target = link.observation and FluxObject(view, link.observation), edit.target.identity
    rivals = parent.rivals(edit.target) if parent and edit.path else []
    remedy = commit(view, link, Edit(edit.target, () if rivals else edit.path, ABSENT))
    effects = []
    if parent and rivals:
        other = rivals[0].identity
        effects.append(
            f"{other} declares {target} too, and only one should. Removing the field alone does "
            "not end the fight: it would then come and go."
        )
        if parent.spec.get("prune"):
            effects.append(
                f"{link.parent} prunes {target} if it wrote it last. So first run "
                f"`{_command('suspend', link.parent)}` and `{_command('reconcile', other)}`. "
                f"Once the commit is fetched, run `{_command('resume', link.parent)}`."
            )
    elif edit.path:
        effects.append("The run that removes it may reset it once, until the other writer acts.")
    return replace(remedy, side_effects=(*effects, *remedy.side_effects))


def _suspend(parent: Observation) -> Edit:
    words = (cli_words(verb, parent.identity) for verb in ("suspend", "resume"))
    return Edit(parent, SUSPEND, True, CLI, verb=Verb(CLI, *words))


def cli_words(verb: str, subject: Identity) -> tuple[str, ...]:
    return verb, subject.kind.lower()


def _command(verb: str, subject: Identity) -> str:
    words = CLI, "-n", subject.namespace, *cli_words(verb, subject), subject.name
    return " ".join(map(quote, words))


def _obstacles(parent: FluxObject) -> Iterator[str]:
    """What stands between a commit and the object."""
    name = parent.identity
    if parent.suspended:
        yield f"It arrives only once {name} is resumed."
    elif condition(parent.object, "Ready").false and not runs.has_applied(parent):
        yield f"It arrives only once the runs of {name} succeed again."
    if found := [f"spec.{key}" for key in _OVERRIDES if parent.spec.get(key)]:
        yield (
            f"{name} overrides its source with {' and '.join(found)}. If the value comes from "
            "there, change it there."
        )
