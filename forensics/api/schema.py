"""`schema`: the JSON Schema of what each command prints."""

from pydantic import BaseModel

from forensics.errors import UsageError
from forensics.kube.values import Object
from forensics.reconcilers.catalog.entry import Entry
from forensics.results.blame import Blame
from forensics.results.catalog import Catalog
from forensics.results.demo import Demo
from forensics.results.explanation import Explanation
from forensics.results.governance import Governance, Prediction
from forensics.results.graph import Graph
from forensics.results.info import Info
from forensics.results.log import Log
from forensics.results.patches import FixPlan
from forensics.results.pauses import Pauses
from forensics.results.postmortem import Postmortem
from forensics.results.receipts import ReceiptChecks, Verification
from forensics.results.recorder import Alert
from forensics.results.review import Review, ReviewCheck
from forensics.results.runbooks import FreezePlan
from forensics.results.status import StatusReport
from forensics.results.timeline import Timeline
from forensics.results.transfer import Imported

DOCUMENTS: dict[str, type[BaseModel]] = {
    "record": Alert,
    "import": Imported,
    "explain": Explanation,
    "replay": Timeline,
    "report": Postmortem,
    "info": Info,
    "why": Governance,
    "log": Log,
    "predict": Prediction,
    "fix": FixPlan,
    "pauses": Pauses,
    "freeze": FreezePlan,
    "blame": Blame,
    "graph": Graph,
    "status": StatusReport,
    "verify": Verification,
    "verify-check": ReceiptChecks,
    "review": Review,
    "review-check": ReviewCheck,
    "demo": Demo,
    "catalog": Catalog,
    "catalog-entry": Entry,
}


def schema(command: str) -> Object:
    """The JSON Schema of a command's `-o json`; for `record`, of one line of `-o jsonl`."""
    if command not in DOCUMENTS:
        raise UsageError(f"There is no schema {command!r}. Choose from: {', '.join(DOCUMENTS)}.")
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    document = DOCUMENTS[command]
    return dialect | document.model_json_schema(
        mode="validation" if document is Entry else "serialization"
    )
