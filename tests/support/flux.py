"""A stand-in for Flux's runs, in a story. The live tests use its real controllers."""

from contextlib import contextmanager

from forensics.evidence.observations import EventType
from tests.support.examples import by_flux, flux_writer
from tests.support.managed_fields import hand_over
from tests.support.objects import manifest, reference

A, B = (f"main@sha1:{letter * 40}" for letter in "ab")
SOURCE = {"sourceRef": {"kind": "GitRepository", "name": "fleet"}}
SPECS = {
    "Kustomization": SOURCE | {"path": "./shop"},
    "HelmRelease": {
        "chart": {"spec": SOURCE | {"chart": "./shop"}},
        "driftDetection": {"mode": "enabled"},
    },
}


def condition(type, status, reason="", message=""):
    return {"type": type, "status": str(status), "reason": reason, "message": message}


READY = condition("Ready", True, "ReconciliationSucceeded")


def inventory(*objs):
    def entry(obj):
        metadata, group = obj["metadata"], obj["apiVersion"].rpartition("/")[0]
        return {"id": f"{metadata['namespace']}_{metadata['name']}_{group}_{obj['kind']}"}

    return {"entries": list(map(entry, objs))}


class Applied:
    """KIND/shop applies one object."""

    def __init__(self, story, obj, kind="Kustomization", **spec):
        self.story, self.kind, self.parent = story, kind, f"{kind}/shop"
        self.writer, self.helm = flux_writer(kind), kind == "HelmRelease"
        self.revision = "1.2.0" if self.helm else A
        self._release = {"version": 1}
        source = {"url": "https://git.example.com/fleet.git", "ref": {"branch": "main"}}
        story.create(manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "fleet", spec=source))
        status = {"inventory": inventory(obj), "conditions": [READY], **self._done()}
        self.target = by_flux(story, kind, obj, status, **SPECS[kind] | spec)
        story.wait(30)

    def report(self, **status):
        changes = {f"status.{key}": value for key, value in status.items()}
        self.story.set(self.parent, changes, *self.writer, subresource="status")

    @contextmanager
    def run(self, action="correct cluster drift", revision=None, outcome=READY, after=60):
        """Only a HelmRelease names its action."""
        self.story.wait(after)
        self.revision = revision or self.revision
        if action == "upgrade":
            number = self._release["version"] + 1
            self._release = {"version": number, "lastDeployed": self.story._stamp()}
        doing = f"Running '{action}' action" if self.helm else "Detecting drift"
        running = [
            condition("Reconciling", True, "Progressing", doing),
            condition("Ready", "Unknown"),
        ]
        self.report(conditions=running, lastAttemptedRevision=self.revision)
        yield
        self.report(conditions=[outcome], **(self._done() if outcome is READY else {}))
        self.story.wait(10)

    def apply(self, changes=None, **run):
        """One run. A Kustomization first takes over whatever kubectl holds."""
        with self.run(**run):
            if not self.helm:
                self.take_over()
            self.write(changes or {})

    def write(self, changes):
        self.story.set(self.target, changes, *self.writer)

    def take_over(self):
        story, manager = self.story, self.writer[0]
        held, obj = story._held[self.target], story.objects[self.target]
        taken = [key for key in held if key[0].startswith("kubectl") and not key[1]]
        for key in taken:
            held[manager, ""]["paths"] += held.pop(key)["paths"]
        if taken:
            stamps = {"resourceVersion": str(next(story._numbers))}
            stamps["managedFields"] = hand_over(held, [], manager, "", None)
            story.objects[self.target] = obj | {"metadata": obj["metadata"] | stamps}
            request = story._log(obj, "patch", *self.writer, manager, "")
            story._responses[request] = story.objects[self.target]
            story._observe(story.objects[self.target], EventType.MODIFIED)

    def event(self, reason, message):
        about = reference(self.story.objects[self.parent]) | {"namespace": "shop"}
        name = f"event-{len(self.story.objects)}"
        event = manifest("v1", "Event", name, involvedObject=about, reason=reason, message=message)
        self.story.create(event, *self.writer)

    def _done(self):
        if self.helm:
            return {
                "history": [{"chartVersion": self.revision, "status": "deployed", **self._release}]
            }
        return {"lastAppliedRevision": self.revision, "lastAttemptedRevision": self.revision}
