"""The interpreter's settings under which a long explanation does not hold up storing."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Each call to SQLite gives the GIL away, and a busy explainer would keep it for 5 ms.
_SWITCH_SECONDS = 0.0002
# A full collection stops every thread, and by default a growing heap has many.
_THRESHOLDS = (50_000, 20, 20)


@contextmanager
def paced() -> Iterator[None]:
    """They are the whole process's, so the recorder that changed them puts them back."""
    seconds, thresholds = sys.getswitchinterval(), gc.get_threshold()
    if seconds > _SWITCH_SECONDS:
        sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        if seconds > _SWITCH_SECONDS:
            sys.setswitchinterval(seconds)
        if thresholds != _THRESHOLDS:
            gc.set_threshold(*thresholds)
