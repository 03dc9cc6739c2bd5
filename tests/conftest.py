import os
from collections import Counter

from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester", "tests.lab.reruns", "tests.support.fixtures"]

# The developer's own catalog entries must not change an answer.
os.environ["XDG_CONFIG_HOME"] = os.devnull
os.environ.pop("FORENSICS_CATALOG", None)

# Seeded, so that a failure repeats. HYPOTHESIS_PROFILE=explore searches for new ones.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=150, **_COMMON)
settings.register_profile("explore", max_examples=5000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


def pytest_terminal_summary(terminalreporter):
    """Adds up the figures that tests gave to `record_property`."""
    totals = Counter()
    for report in terminalreporter.getreports("passed"):
        totals.update({name: n for name, n in report.user_properties if isinstance(n, int)})
    if totals:
        figures = ", ".join(f"{number} {name}" for name, number in totals.items())
        terminalreporter.line(f"record --once after each incident: {figures}")
