"""A stand-in for KEDA, in a story. `make test-operators` uses the real one."""

from tests.support.examples import KCM
from tests.support.objects import conditions, manifest, reference
from tests.support.stories import Deployed, web

KEDA = "keda", "system:serviceaccount:keda:keda-operator"
SCALER = KCM, "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
SCALED, HPA, WEB = "ScaledObject/web", "HorizontalPodAutoscaler/keda-hpa-web", "Deployment/web"


def event(story, name, reason, message):
    about = reference(story.objects[name]) | {"namespace": "shop"}
    body = {"involvedObject": about, "reason": reason, "message": message}
    story.create(manifest("v1", "Event", f"event-{len(story.objects)}", **body), *KEDA)


def autoscaler(least, most, name="web", status=None, metadata=None, **spec):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec |= {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    kind = "autoscaling/v2", "HorizontalPodAutoscaler"
    return manifest(*kind, name, metadata=metadata, spec=spec, status=status or {})


def scaled(story, active=True, least=2, in_git=False, annotations=None, workload=True, **spec):
    """Deployment/web, its ScaledObject and the autoscaler that KEDA makes from that."""
    if workload:
        story.create(web())
    spec |= {"scaleTargetRef": {"name": "web"}, "minReplicaCount": least, "maxReplicaCount": 6}
    metadata = {"annotations": annotations} if annotations else {}
    obj = manifest("keda.sh/v1alpha1", "ScaledObject", "web", metadata=metadata, spec=spec)
    app = Deployed(story, obj) if in_git else story.create(obj)
    report(story, active)
    owner = {"ownerReferences": story.owned_by(SCALED)}
    status = {"conditions": conditions(ScalingActive="False")}
    story.create(autoscaler(least or 1, 6, "keda-hpa-web", status, owner), *KEDA)
    story.wait(30)
    return app


def report(story, active):
    state = conditions(Ready="True", Active=str(active) if active is not None else "Unknown")
    story.set(SCALED, {"status.conditions": state}, *KEDA, subresource="status")


def scale(story, replicas, manager="kubectl", user="alice"):
    story.wait(20).set(WEB, {"spec.replicas": replicas}, manager, user, subresource="scale")


def by_keda(story, replicas):
    before = story.objects[WEB]["spec"]["replicas"]
    scale(story, replicas, *KEDA)
    reason = "KEDAScaleTargetActivated" if replicas else "KEDAScaleTargetDeactivated"
    event(story, SCALED, reason, f"Scaled apps/v1.Deployment shop/web from {before} to {replicas}")


def by_autoscaler(story, replicas, name=HPA):
    scale(story, replicas, *SCALER)
    event(story, name, "SuccessfulRescale", f"New size: {replicas}; reason: its metrics")
