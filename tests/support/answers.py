"""Ways to ask about a recording, and to look at the answer."""

import io
import json
import re

from forensics.analysis.plans.why import prediction
from forensics.api.evidence import Where
from forensics.api.explain import explain
from forensics.api.export import export
from forensics.api.fields import resolve_field
from forensics.api.report import report, to_markdown
from forensics.api.targets import resolve
from forensics.reconcilers.base import Edit
from forensics.render.terminal import Page
from tests.support.cli import RECORDINGS

SHIPPED = sorted(RECORDINGS.glob("*.rec"))


def shipped(name):
    return RECORDINGS / f"{name}.rec"


def where(recording, **more):
    return Where(recording=recording, **more)


def printed(write, *args, **options):
    """With every detail, as `-v` gives it."""
    stream = io.StringIO()
    write(Page(stream, verbose=True), *args, **options)
    return stream.getvalue()


def predict(story, target, field, value, manager=""):
    with story.view() as view:
        found = resolve(view, target)
        return prediction(view, Edit(found, resolve_field(found, field), value, manager))


def summary(explanation):
    return [
        (kind, f.field, f.mechanism, [ref.name for ref in f.chain], f.confidence)
        for kind in ("reverts", "overwrites")
        for f in getattr(explanation, kind)
    ]


def sections(recording, **options):
    """The report's Markdown, by heading."""
    _, *parts = re.split(r"^## (.*)\n", to_markdown(report(recording, **options)), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def findings(recording, **options):
    return explain(recording, **options).model_dump(mode="json", exclude={"scope"})


def exported(recording, **options):
    out = io.BytesIO()
    export(recording, out, **options)
    return out.getvalue()


def exported_lines(recording, **options):
    return [json.loads(line) for line in exported(recording, **options).splitlines()]
