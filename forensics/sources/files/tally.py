"""What reading one file came to."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(slots=True)
class Tally:
    forms: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    #: Where each unusual reason for skipping first came up.
    first_lines: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: A cloud provider's name for the cluster that wrote the log.
    site: str = ""

    def form(self, name: str) -> None:
        if name not in self.forms:
            self.forms.append(name)

    @property
    def holds_audit_log(self) -> bool:
        return any(form.endswith("audit log") for form in self.forms)

    def cut_off(self, where: str, line: int) -> None:
        self.warn(f"It is cut off {where} line {line:,}, and was read up to there.")

    def skip(self, reason: str, line: int | None = None) -> None:
        self.skipped[reason] += 1
        if line is not None:
            self.first_lines.setdefault(reason, line)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)
