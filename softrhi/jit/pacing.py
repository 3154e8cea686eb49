"""A kernel's side of `watch`."""

from typing import Any

from softrhi.jit.numba_support import call, inlined, record_at
from softrhi.jit.watch import STEPS_BETWEEN_LOOKS, WATCH


@inlined
def spend(pace: Any, fault: Any, steps: int) -> None:
    """Count steps of work. An interruption becomes a fault, which ends every loop of the job."""
    pace.credit -= steps
    if pace.credit < 0:
        pace.credit = STEPS_BETWEEN_LOOKS
        if call(record_at(pace.watch, WATCH).look, (pace.watch, pace.worker)):
            fault.count = 1
