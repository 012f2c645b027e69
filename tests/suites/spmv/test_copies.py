"""On a GPU, copies of the matrix take turns between samples. Here the CPU passes for one."""

from dataclasses import replace

import pytest

from matmark.devices.device import Device
from matmark.errors import Wrong
from matmark.measure.checks import Checked
from matmark.suites.spmv import benchmark
from tests.support.builders import job_on


def prepared(cpu, kernel, **traits):
    device = Device(cpu)
    backend = device.backend("opencl")
    backend.traits = replace(backend.traits, **traits)
    job = job_on(cpu, "spmv", matrices="generated:powerlaw:0.0001", precisions="single", kernels=kernel)
    (group,) = job.groups()
    return benchmark.SpmvBenchmark(device, **group.operands).prepare(group.cases[0])


def is_right_after_a_move(trial):
    trial.move_inputs()
    try:
        Checked(trial.backend, trial.timed).verify()
    except Wrong:
        return False
    return True


@pytest.mark.parametrize("kernel", ["csr_scalar", "hyb"])
def test_each_copy_has_one_sample_in_four(cpu, monkeypatch, kernel):
    copies_of = benchmark._copies_of

    def with_a_damaged_copy(csr, operands):
        copies = copies_of(csr, operands)
        csr.backend.write(copies[2].values, -operands.values)
        return copies

    monkeypatch.setattr(benchmark, "_copies_of", with_a_damaged_copy)
    trial = prepared(cpu, kernel, is_cpu=False)
    assert trial.facts["copies"] == 4
    assert [is_right_after_a_move(trial) for _ in range(8)] == [True, False, True, True] * 2


@pytest.mark.parametrize("traits", [{"is_cpu": True}, {"is_cpu": False, "memory_bytes": 100_000}])
def test_a_cpu_and_a_card_with_little_memory_keep_one_copy(cpu, traits):
    assert prepared(cpu, "csr_scalar", **traits).facts["copies"] == 1
