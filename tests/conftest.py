import os

from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester", "tests.lab.reruns", "tests.support.fixtures"]

# Seeded, so that a failure repeats. HYPOTHESIS_PROFILE=explore searches for new ones.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=150, **_COMMON)
settings.register_profile("explore", max_examples=5000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))
