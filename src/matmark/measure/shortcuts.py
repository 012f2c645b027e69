"""Finds kernels whose answer is right and whose time is false, since the clock misses some of their work.

A kernel may work on another queue, or skip its work on operands that it has seen; or the clock itself may be wrong.
"""

import time
from dataclasses import dataclass
from typing import cast

from matmark.devices.backend import KernelBackend
from matmark.errors import Wrong
from matmark.measure.checks import Checked
from matmark.measure.clocks import Clock, DeviceClock, DoubtfulTime, holder

# Noise must not fail a check of times, so one good attempt of many is enough; for a repeated launch, a few.
_ATTEMPTS = 20
_GOOD_REPEATS = 3
_LEFT_OVER_MS = 0.015  # the jitter in the host's wait for an idle device
_HOST_LATENCY_MS = 5  # another process may hold the card for a time slice
_STEADY_MS = 1  # a longer launch hardly varies from one sample to the next
_SMALL_BYTES = 1 << 20  # operands that stay in the cache


class WrongByItsTime(DoubtfulTime, Wrong):
    """A kernel's times show that it takes a shortcut, unless other processes on the card have disturbed them."""


@dataclass(frozen=True)
class _LeastTime:
    """A repeated launch must take this share of the time of one on new operands, less the clock's jitter."""

    share: float
    jitter_ms: float


_LEAST_COLD_TIME = {"device": _LeastTime(0.9, jitter_ms=0.002), "host": _LeastTime(0.7, jitter_ms=0.01)}
_LEAST_WARM_TIME = _LeastTime(0.5, jitter_ms=0.001)


def require_one_queue(checked: Checked, clock: Clock) -> None:
    """Raises `Wrong` if the kernel has work that neither waits for our queue nor is waited for by it.

    A clock sees only the work of one queue.
    """
    if checked.backend.name == "cuda" and isinstance(clock, DeviceClock):  # OpenCL cannot wait for another's queue
        _require_nothing_left_over(checked, clock)
    fault = _fault_when_held(checked)
    if fault is None:
        return
    checked.verify()  # a kernel that is simply wrong now and then fails here, or passes below
    if _fault_when_held(checked):
        raise Wrong("it queues its work on another stream or queue, and does not join that to its own")
    raise fault


def _require_nothing_left_over(checked: Checked, clock: DeviceClock) -> None:
    for _ in range(_ATTEMPTS):
        left_over_ms = clock.left_over_ms(checked.launch)
        idle_ms = clock.left_over_ms()
        if left_over_ms < 2 * idle_ms + _LEFT_OVER_MS:
            return
    raise WrongByItsTime(
        f"{left_over_ms:.3g} ms of its work end after the clock stops: it does not join another stream to its own"
    )


def _fault_when_held(checked: Checked) -> Wrong | None:
    """Launches while the operands still wait to be written behind a busy kernel, and returns the fault, if any.

    Work that does not wait its turn finds the old operands.
    """
    hold_queue = holder(cast(KernelBackend, checked.backend))
    write_operands = checked.bind_renewal()
    hold_queue()
    write_operands()
    checked.launch()
    try:
        checked.check("right at first, but on other operands")
    except Wrong as wrong:
        return wrong
    return None


def require_work_on_repeat(checked: Checked, clock: Clock, median_ms: float) -> None:
    """Raises `Wrong` if the kernel is faster on the operands of its last launch, caches aside.

    Launches back to back share their operands, so their time would be false.
    """
    _require_same_time(checked, clock, usual_ms=median_ms, is_cold=True)
    if median_ms < _STEADY_MS and checked.operand_bytes < _SMALL_BYTES:  # where cold caches would hide the saving
        warm_ms = clock.time_ms(checked.launch, before=checked.renew)
        _require_same_time(checked, clock, usual_ms=warm_ms, is_cold=False)


def _require_same_time(checked: Checked, clock: Clock, usual_ms: float, is_cold: bool) -> None:
    """Times launches on unchanged and on new operands in turns, until enough of the first kind took their time."""
    least = _LEAST_COLD_TIME[clock.name] if is_cold else _LEAST_WARM_TIME
    fresh_ms = usual_ms
    good_repeats = 0
    for attempt in range(_ATTEMPTS):
        repeat_ms = clock.time_ms(checked.launch, cold=is_cold, before=checked.rewrite_inputs)
        if repeat_ms + least.jitter_ms > least.share * min(fresh_ms, usual_ms):
            good_repeats += 1
            is_clear_at_once = attempt == 0 and usual_ms > _STEADY_MS
            if is_clear_at_once or good_repeats == _GOOD_REPEATS:
                return
        # A busy host can delay every second launch. With this third one, the two kinds take turns at being delayed.
        clock.time_ms(checked.launch, cold=is_cold, before=checked.rewrite_inputs)
        fresh_ms = clock.time_ms(checked.launch, cold=is_cold, before=checked.renew)
    raise WrongByItsTime(
        f"when its operands are unchanged it skips its work, or does not wait for it: "
        f"such a launch takes {repeat_ms:.3g} ms, and one on new operands {fresh_ms:.3g}"
    )


def require_hosts_agreement(checked: Checked, median_ms: float) -> None:
    """Raises `DoubtfulTime` if the host always waits far longer for a launch than the device's clock says it takes.

    A driver that stamps a kernel's end too early would make a slow kernel look fast.
    """
    for _ in range(_ATTEMPTS):
        checked.launch()
        started = time.perf_counter()
        checked.backend.synchronize()
        waited_ms = 1e3 * (time.perf_counter() - started)
        if waited_ms < 2 * median_ms + _HOST_LATENCY_MS:
            return
    raise DoubtfulTime(
        f"the device's clock gave an impossible time, {median_ms:.3g} ms: the host waits {waited_ms:.3g}"
    )
