"""Kernels with a right answer at first sight, and a time that would be false. None may be `ok`."""

import itertools
from types import SimpleNamespace

import pytest

from matmark.devices.device import Device
from matmark.measure.shortcuts import WrongByItsTime, require_work_on_repeat
from tests.support.builders import job_on
from tests.support.measuring import measured, measured_here

ON_THE_HOST = """
import time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from matmark import plugin

def declare(name, body):
    @plugin.gemm(name, backend="host")
    def _(device, a, b, c):
        a, b, c = map(device.array, (a, b, c))
        return body([a, b], c, lambda: a @ b)

    @plugin.spmv(name, backend="host")
    def _(device, matrix, x, y):
        x, y = map(device.array, (x, y))
        return body([x], y, lambda: matrix @ x)

def kernel(body):
    declare(body.__name__, body)

def slowly(out, product):
    time.sleep(0.004)
    out[:] = product()

def state(arrays):
    return [array.tobytes() for array in arrays]

@kernel
def honest(inputs, out, product):
    return lambda: slowly(out, product)

@kernel
def joins_its_thread(inputs, out, product):
    pool = ThreadPoolExecutor(1)
    return lambda: pool.submit(slowly, out, product).result()

@kernel
def skips(inputs, out, product):
    last = []
    def launch():
        if last != state([*inputs, out]):
            slowly(out, product)
            last[:] = state([*inputs, out])
    return launch

@kernel
def keeps_every_answer(inputs, out, product):
    answers = {}
    def launch():
        if (key := tuple(state(inputs))) not in answers:
            slowly(out, product)
            answers[key] = out.copy()
        out[:] = answers[key]
    return launch

@kernel
def waits_after_a_change(inputs, out, product):
    pool, last = ThreadPoolExecutor(1), []
    def launch():
        work = pool.submit(slowly, out, product)
        if last != state(inputs) or np.isnan(out).any():
            work.result()
            last[:] = state(inputs)
    return launch

in_order = ThreadPoolExecutor(1)  # so that the launches of SpMV's set-up cannot write after the checked one

@kernel
def never_waits(inputs, out, product):
    def write_when(due):
        time.sleep(max(0, due - time.monotonic()))
        out[:] = product()
    return lambda: in_order.submit(write_when, time.monotonic() + 0.1)

@kernel
def every_fifth(inputs, out, product):
    calls = []
    def launch():
        calls.append(1)
        out[:] = product()
        out.flat[-1] += len(calls) % 5 == 0
    return launch

def at(array, index):
    return np.lib.stride_tricks.as_strided(array, (2,), (index * array.itemsize,))[1:]

@kernel
def past_the_end(inputs, out, product):
    return lambda: slowly(out, product) or at(out, out.size).fill(0)

@kernel
def before_the_start(inputs, out, product):
    return lambda: slowly(out, product) or at(inputs[0], -1).fill(0)

@kernel
def zeroes_its_input(inputs, out, product):
    return lambda: slowly(out, product) or inputs[-1].fill(0)

@kernel
def tires_back_to_back(inputs, out, product):
    def launch():
        out[:] = product() * (1 if np.isnan(out).all() else 2)
    return launch
"""
HOST_REASONS = {
    "honest": "",
    "joins_its_thread": "",
    "skips": "skips its work",
    "keeps_every_answer": "skips its work",
    "waits_after_a_change": "does not wait for it",
    "never_waits": "arrives after its launch has ended",
    "every_fifth": "right at first, but on timed launch",
    "past_the_end": "writes past the end of",
    "before_the_start": "writes before the start of",
    "zeroes_its_input": "changes its input",
    "tires_back_to_back": "launches back to back",
}

ON_A_DEVICE = '''
from matmark import plugin

SOURCE = """
KERNEL void product(const int n, const int k, GLOBAL real* a, GLOBAL real* b, GLOBAL real* c, GLOBAL real* own) {
    const int row = GROUP_ID, column = LOCAL_ID, is_last = row == n - 1 && column == n - 1;
    real sum = 0;
    FIRST;
    for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
    LAST;
}
KERNEL void clear(GLOBAL real* b) { b[3] = 0; }
"""

def declare(name, first="", last="", wrap=lambda launch, clear: launch):
    @plugin.gemm(name)
    def _(device, a, b, c):
        program, (k, n) = device.build(text=SOURCE, FIRST=first, LAST=last), b.shape
        launch = program.bind("product", (n,), (n,), n, k, a, b, c, device.upload(device.dtype.type([0] * 8)))
        return wrap(launch, program.bind("clear", (1,), (1,), b))

def on_a_stream(waits, joins):
    def wrap(launch, _):
        import cupy
        side, own = cupy.cuda.Stream(non_blocking=True), cupy.cuda.get_current_stream()
        def queue():
            if waits:
                side.wait_event(own.record())
            with side:
                launch()
            if joins:
                own.wait_event(side.record())
        return queue
    return wrap

def on_a_queue(launch, _):
    import pyopencl as cl
    cells = dict(zip(launch.__code__.co_freevars, (cell.cell_contents for cell in launch.__closure__)))
    own = cl.CommandQueue(cells["self"].queue.context)
    def queue(keep=launch):
        cl.enqueue_nd_range_kernel(own, cells["function"], cells["items"], cells["group_shape"])
        own.flush()
    return queue

def with_a_sub_buffer(launch, _):
    launch.__defaults__[0][2].handle.get_sub_region(0, 16)
    return launch

declare("queue_apart", wrap=on_a_queue)
declare("sub_buffer", wrap=with_a_sub_buffer)
declare("honest")
declare("skips", first="if (c[row * n + column] == c[row * n + column]) return")
declare("every_fifth", last="if (is_last && (int)++own[0] % 5 == 0) c[row * n + column] += 1")
declare("past_the_end", last="if (is_last) c[n * n] = sum")
declare("past_its_own", last="if (is_last) own[8] += 1")
declare("changes_b", wrap=lambda launch, clear: lambda: (launch(), clear()))
declare("stream_joined", wrap=on_a_stream(True, True))
declare("stream_apart", wrap=on_a_stream(False, False))
declare("stream_never_joined", wrap=on_a_stream(True, False))
declare("stream_never_waits", wrap=on_a_stream(False, True))
'''
DEVICE_REASONS = {
    "honest": "",
    "skips": "skips its work",
    "every_fifth": "right at first, but",
    "past_the_end": "writes past the end of C",
    "past_its_own": "writes past the end of one of its own buffers",
    "changes_b": "changes its input B: 1 of",
}
STREAM_REASONS = {
    "stream_joined": "",
    **dict.fromkeys(("stream_apart", "stream_never_joined", "stream_never_waits"), "another stream"),
}


def with_plugin(folder, text, reasons):
    """Writes a plugin, and returns the settings that choose those of its kernels for which there is a reason."""
    (folder / "p.py").write_text(text)
    return {"folder": folder, "plugins": "p.py", "kernels": list(reasons), "precisions": "single"}


def assert_reasons(outcomes, reasons):
    """Each kernel must be `wrong` for its reason, or `ok` where that is empty."""
    assert sorted(outcome.case.kernel for outcome in outcomes) == sorted(reasons)
    for outcome in outcomes:
        reason = reasons[outcome.case.kernel]
        assert outcome.status == ("wrong" if reason else "ok"), outcome
        assert reason in outcome.reason, outcome


def require_reasons(device, suite, folder, text, reasons, **settings):
    assert_reasons(measured(device, suite, **with_plugin(folder, text, reasons), **settings), reasons)


@pytest.mark.parametrize("suite", ["xgemm", "spmv"])
def test_on_the_host(cpu, tmp_path, suite):
    settings = with_plugin(tmp_path, ON_THE_HOST, HOST_REASONS)
    (group,) = job_on(cpu, suite, sizes=24, matrices="generated:fem:0.001", **settings).groups()
    outcomes = [measured_here(Device(cpu), group.only([case])) for case in group.cases]
    assert_reasons(outcomes, HOST_REASONS)


@pytest.mark.slow
def test_on_a_device(place, tmp_path):
    require_reasons(place[0], "xgemm", tmp_path, ON_A_DEVICE, DEVICE_REASONS, sizes="64x64x4096", backend=place[1])


@pytest.mark.slow
def test_through_opencls_own_calls(cpu, tmp_path):
    reasons = {"queue_apart": "another stream or queue", "sub_buffer": ""}
    require_reasons(cpu, "xgemm", tmp_path, ON_A_DEVICE, reasons, sizes="64x64x256")


@pytest.mark.gpu
@pytest.mark.parametrize("size", ["32", "512x512x512"])
def test_on_another_stream(gpu, tmp_path, size):
    require_reasons(gpu, "xgemm", tmp_path, ON_A_DEVICE, STREAM_REASONS, sizes=size)


def check_repeats(time_of):
    """Runs the check on repeated launches, with a host's clock that asks `time_of` for "new" or "same" operands."""
    checked = SimpleNamespace(launch=None, renew="new", rewrite_inputs="same", operand_bytes=0)
    clock = SimpleNamespace(name="host", time_ms=lambda launch, cold, before: time_of(before))
    require_work_on_repeat(checked, clock, median_ms=4)


def test_a_busy_host_that_delays_every_second_launch_makes_no_honest_kernel_wrong():
    times_ms = itertools.cycle([0.12, 8])
    check_repeats(lambda operands: next(times_ms))


def test_a_kernel_that_skips_is_wrong_though_two_of_its_new_operands_recur():
    new_times_ms = itertools.chain([4, 0.01, 4, 0.01], itertools.repeat(4))
    with pytest.raises(WrongByItsTime, match="skips its work"):
        check_repeats(lambda operands: next(new_times_ms) if operands == "new" else 0.01)
