"""The checks can fail, and a bad kernel costs its own case alone."""

import weakref

import numpy as np
import pytest

from matmark.devices.backend import damaged_guard
from matmark.devices.device import Device
from matmark.measure.runner import Runner
from matmark.suites.catalog import label_of
from tests.support.builders import BUDGET
from tests.support.faulty import faulty_group
from tests.support.measuring import measured, measured_here


def outcomes_of(device, backend, kernels, precision="single", k=64, budget=BUDGET):
    with Runner(device, budget) as runner:
        outcomes = list(runner.measure(faulty_group(backend, kernels, precision, k)))
    assert sorted(outcome.case.kernel for outcome in outcomes) == sorted(kernels)
    return {outcome.case.kernel: outcome for outcome in outcomes}


@pytest.mark.slow
def test_wrong_kernels_get_no_time(place):
    faults = ["one_element", "one_element_with_beta", "one_timed_element", "unwritten_row", "nan"]
    outcomes = outcomes_of(*place, ["good", *faults])
    assert outcomes["good"].status == "ok"
    assert [(outcomes[fault].status, outcomes[fault].timing) for fault in faults] == [("wrong", None)] * 5
    assert "1 of 512 elements are wrong; the first, at [5, 7]" in outcomes["one_element"].reason
    assert "with alpha and beta" in outcomes["one_element_with_beta"].reason
    assert "on the timed operands" in outcomes["one_timed_element"].reason
    assert "32 are NaN or were not written" in outcomes["unwritten_row"].reason


@pytest.mark.parametrize("kernel", ["good", "one_element", "unwritten_row", "nan", "zeros", "no_beta"])
def test_wrong_kernels_are_caught_at_the_tolerance_of_half(cpu, kernel):
    outcome = measured_here(Device(cpu), faulty_group("host", [kernel], "half", k=4096))
    assert outcome.status == ("ok" if kernel == "good" else "wrong")


def test_a_wrong_kernel_costs_no_other_case(cpu):
    outcomes = outcomes_of(cpu, "host", ["zeros", "good"], "half")
    assert (outcomes["zeros"].status, outcomes["good"].status) == ("wrong", "ok")


@pytest.mark.slow
def test_a_crash_a_build_error_and_no_memory_cost_one_case_each(place):
    outcomes = outcomes_of(*place, ["good", "crash", "no_build", "no_memory", "also_good"])
    statuses = {kernel: outcome.status for kernel, outcome in outcomes.items()}
    assert statuses == {
        "good": "ok",
        "crash": "failed",
        "no_build": "failed",
        "no_memory": "skipped",
        "also_good": "ok",
    }
    assert "does not compile" in outcomes["no_build"].reason
    assert "out of memory" in outcomes["no_memory"].reason


@pytest.mark.slow
def test_a_hang_costs_one_case(place):
    budget = BUDGET.model_copy(update={"hang_seconds": 15})
    outcomes = outcomes_of(*place, ["good", "hang", "also_good"], budget=budget)
    assert [outcomes[kernel].status for kernel in ("good", "hang", "also_good")] == ["ok", "failed", "ok"]
    assert "hung" in outcomes["hang"].reason


@pytest.mark.slow
def test_limits_verify(place):
    outcomes = measured(place[0], "limits", backend=place[1])
    peaks = ["tensor_peak"] * 6 if place[0].has("cuda") else []
    assert [outcome.case.kernel for outcome in outcomes] == ["copy", "read", "fma", "fma", "fma", *peaks]
    assert {outcome.status for outcome in outcomes[5:]} <= {"ok", "unsupported"}
    for outcome in outcomes[:5]:
        lacks_half = outcome.case.precision == "half" and place[1] == "opencl" and "fp16" not in place[0].features
        assert outcome.status == ("unsupported" if lacks_half else "ok"), outcome.reason


@pytest.mark.gpu
def test_cublas_verifies_in_all_nine_pairs(gpu):
    outcomes = measured(
        gpu, "gemm", sizes="1,33x65x129,512", kernels="cublas", precisions="half,single,double", sustain_seconds=0
    )
    assert [outcome.reason for outcome in outcomes if outcome.status != "ok"] == []
    assert len(outcomes) == 27
    assert {outcome.timing.clock for outcome in outcomes} == {"device"}
    mse = {label_of(outcome.case): outcome.facts["mse"] for outcome in outcomes}
    assert mse["cublas half PEDANTIC 512"] == 0
    # The A5000 printed 2.9e-7 here, which is one element's squared error over 512².
    assert 0.01 < mse["cublas half NORMAL 512"] < 10


@pytest.mark.gpu
def test_cusparse_verifies(gpu):
    matrices = "generated:powerlaw:0.001,generated:fem:0.001"
    outcomes = measured(gpu, "spmv", matrices=matrices, kernels="cusparse*")
    untimed = [(label_of(outcome.case), outcome.status) for outcome in outcomes if not outcome.timing]
    assert untimed == [(f"cusparse_bsr {name} generated:powerlaw:0.001", "refused") for name in ("single", "double")]
    assert len(outcomes) >= 20


@pytest.mark.gpu
def test_moving_buffers_keep_their_addresses_and_guards_in_every_place(gpu):
    from matmark.devices.cuda_moving import MovingBuffers

    backend = Device(gpu).backend("cuda")
    backend.guarded = weakref.WeakSet()
    moving = MovingBuffers(backend, ((1000,), np.int32), ((7,), np.int32))
    for place in range(moving.placements):
        for buffer in moving.buffers:
            backend.write(buffer, np.full(buffer.shape, place, np.int32))
        moving.move()
    for place in range(moving.placements):
        for buffer in moving.buffers:
            assert (backend.read(buffer) == place).all()
            assert not damaged_guard(backend, buffer)
        moving.move()
    assert moving.placements > 1
