"""Hand-made observations."""

from forensics.evidence.observations import EventType, Observation, Source
from forensics.kube.times import SECOND

START = 1_800_000_000 * SECOND


def version(
    name="web",
    number=1,
    *,
    kind="ConfigMap",
    type=EventType.MODIFIED,
    source=Source.WATCH,
    second=None,
    metadata=None,
    **body,
):
    own = {"name": name, "namespace": "shop", "uid": f"uid-{name}", "resourceVersion": str(number)}
    obj = {"apiVersion": "v1", "kind": kind, "metadata": own | (metadata or {}), **body}
    time = START + (number if second is None else second) * SECOND
    return Observation.of(obj, cluster="lab", source=source, type=type, time=time, origin="run")
