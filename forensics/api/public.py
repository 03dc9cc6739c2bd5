"""What `import forensics` offers. These names keep working in every later release."""

from forensics.analysis.graph.network import to_networkx
from forensics.api.blame import blame
from forensics.api.catalog import catalog
from forensics.api.demo import demo
from forensics.api.evidence import Where
from forensics.api.explain import explain
from forensics.api.export import export
from forensics.api.fix import fix
from forensics.api.freeze import freeze
from forensics.api.graph import draw, fold, graph
from forensics.api.import_ import import_files
from forensics.api.info import info
from forensics.api.log import log
from forensics.api.manifests import alert_rules, manifests
from forensics.api.own_entries import using_catalog
from forensics.api.pauses import pauses
from forensics.api.predict import predict
from forensics.api.record import record
from forensics.api.replay import replay, replay_page
from forensics.api.report import report, to_markdown
from forensics.api.review import check_review, review
from forensics.api.schema import schema
from forensics.api.status import status
from forensics.api.verify import check_receipts, verify
from forensics.api.why import why
from forensics.errors import ClusterError, ForensicsError, InputError, RecordingError, UsageError
from forensics.recorder.listener import RecordListener
from forensics.results.blame import Blame
from forensics.results.catalog import Catalog
from forensics.results.causes import Mechanism
from forensics.results.demo import Demo
from forensics.results.document import FieldValue, ObjectRef, Scope
from forensics.results.explanation import Explanation
from forensics.results.findings import Confidence, Fight, Revert
from forensics.results.fixes import Fix
from forensics.results.governance import Governance, Prediction, Verdict
from forensics.results.graph import Graph
from forensics.results.info import Info
from forensics.results.log import Log, LoggedChange
from forensics.results.patches import FixPlan, Patch
from forensics.results.pauses import Pauses
from forensics.results.postmortem import Postmortem
from forensics.results.receipts import ReceiptChecks, Verification
from forensics.results.recorder import Alert, RecorderStatus
from forensics.results.review import Review, ReviewCheck
from forensics.results.runbooks import FreezePlan, Runbook
from forensics.results.status import StatusReport
from forensics.results.timeline import Timeline
from forensics.results.transfer import Exported, Imported

__all__ = [
    "Alert",
    "Blame",
    "Catalog",
    "ClusterError",
    "Confidence",
    "Demo",
    "Explanation",
    "Exported",
    "FieldValue",
    "Fight",
    "Fix",
    "FixPlan",
    "ForensicsError",
    "FreezePlan",
    "Governance",
    "Graph",
    "Imported",
    "Info",
    "InputError",
    "Log",
    "LoggedChange",
    "Mechanism",
    "ObjectRef",
    "Patch",
    "Pauses",
    "Postmortem",
    "Prediction",
    "ReceiptChecks",
    "RecordListener",
    "RecorderStatus",
    "RecordingError",
    "Revert",
    "Review",
    "ReviewCheck",
    "Runbook",
    "Scope",
    "StatusReport",
    "Timeline",
    "UsageError",
    "Verdict",
    "Verification",
    "Where",
    "alert_rules",
    "blame",
    "catalog",
    "check_receipts",
    "check_review",
    "demo",
    "draw",
    "explain",
    "export",
    "fix",
    "fold",
    "freeze",
    "graph",
    "import_files",
    "info",
    "log",
    "manifests",
    "pauses",
    "predict",
    "record",
    "replay",
    "replay_page",
    "report",
    "review",
    "schema",
    "status",
    "to_markdown",
    "to_networkx",
    "using_catalog",
    "verify",
    "why",
]
