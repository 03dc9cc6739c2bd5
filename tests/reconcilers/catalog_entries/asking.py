"""What the tests of the shipped entries ask about a story."""

from forensics.analysis.plans.pauses import pauses_around
from forensics.api.targets import resolve
from forensics.reconcilers.managers import SHIPPED
from tests.support.objects import conditions, edited, held, manifest
from tests.support.stories import Story

ONLY_READ = "was only read, never run"


def outcome(answer):
    return answer.verdict, answer.by and answer.by.kind


def fix(answer, kind):
    """As it is printed, or "" if there is none."""
    found = [each for each in answer.fixes if each.kind == kind]
    return "\n".join(line for f in found for line in (f.summary, *f.commands, *f.side_effects))


def undo(answer):
    return "\n".join(line for each in answer.fixes for line in each.undo)


def listed(story, target):
    with story.view() as view:
        return [pause.object.kind for pause in pauses_around(view, [resolve(view, target)])]


def status(**states):
    return {"status.conditions": conditions(**states)}


def health(obj, changes):
    return SHIPPED.health(Story().add(edited(obj, changes)).observations[0])


def webhooks(kind, name, manager="kubectl-create", changes=None, **metadata):
    """With managedFields of its own, since a Story does not key this list."""
    hook = {"name": name, "clientConfig": {"caBundle": "b2xk"}, "failurePolicy": "Fail"}
    group, kind = "admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration"
    hooks = manifest(group, kind, "hooks", "", metadata, webhooks=[hook | {"timeoutSeconds": 10}])
    fields = {"f:webhooks": {f'k:{{"name":"{name}"}}': {"f:name": {}}}}
    return held(edited(hooks, changes or {}), manager, fields)


def shown(story, obj):
    story.add(obj)
    return f"{obj['kind']}/{obj['metadata']['name']}"
