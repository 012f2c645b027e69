"""Other processes on a card, or on a CPU's cores."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from matmark.devices import nvml
from matmark.devices.device import Device
from matmark.measure import clocks, neighbours, rounds, sampler, shortcuts
from matmark.measure.runner import Runner
from matmark.measure.worker import WorkerHung
from matmark.records.record import Conditions
from tests.support.builders import BUDGET, spmv_record
from tests.support.faulty import faulty_group
from tests.support.measuring import measured_here
from tests.support.reports import sheets_of, tables_of


class SimulatedCard:
    """The CPU's OpenCL device as a GPU. Its kernels really run, but all times, and NVML's answers, are made up."""

    name = "device"  # it also serves as the clock

    def __init__(self, cpu, monkeypatch):
        self.other_processes = 0
        self.turn_ms = 0.0  # that each wait for the card takes
        self.untold_ms = 0.0  # of each product's time, which the clock leaves out
        self.repeat_ms = 0.1  # of a product on unchanged operands; on new ones it takes 0.1
        self._seconds = 0.0
        self._queued_ms = 0.0

        self.device = Device(cpu)
        self.backend = self.device.backend("opencl")
        self.backend.traits = replace(self.backend.traits, is_cpu=False)
        self._really_synchronize = self.backend.synchronize
        self.backend.synchronize = self._synchronize

        really_launch = sampler.Checked.launch

        def launch(checked):
            self._queued_ms += self.untold_ms
            really_launch(checked)

        monkeypatch.setattr(sampler.Checked, "launch", launch)
        monkeypatch.setattr(sampler, "clock_for", lambda _: self)
        monkeypatch.setattr(nvml.Monitor, "read", lambda _: Conditions(other_processes=self.other_processes))
        for module in (shortcuts, neighbours):
            monkeypatch.setattr(module, "time", SimpleNamespace(perf_counter=lambda: self._seconds))

    def _synchronize(self):
        self._really_synchronize()
        self._seconds += (self.turn_ms + self._queued_ms) / 1e3
        self._queued_ms = 0

    def time_ms(self, launch, count=1, cold=False, before=lambda: None):
        before()
        for _ in range(count):
            launch()
        return self.repeat_ms if before.__name__ == "rewrite_inputs" else 0.1

    def measure(self, kernel="good"):
        return measured_here(self.device, faulty_group("opencl", [kernel]))


@pytest.fixture
def card(cpu, monkeypatch):
    return SimulatedCard(cpu, monkeypatch)


@pytest.mark.parametrize("others, turn_ms", [(0, 0.02), (1, 2)])
def test_an_honest_kernel_gets_its_time_on_a_free_card_or_beside_one_process(card, others, turn_ms):
    card.other_processes = others
    card.turn_ms = turn_ms
    outcome = card.measure()
    assert (outcome.status, outcome.conditions.other_processes) == ("ok", others)


@pytest.mark.parametrize("listed, recorded", [(12, 12), (0, 1)], ids=["NVML lists them", "NVML does not"])
@pytest.mark.parametrize("repeat_ms", [0.1, 0.01], ids=["the host waits", "the samples are uneven"])
def test_on_a_crowded_card_the_reason_is_the_neighbours(card, listed, recorded, repeat_ms):
    card.other_processes = listed
    card.turn_ms = 24
    card.repeat_ms = repeat_ms
    outcome = card.measure()
    assert (outcome.status, outcome.conditions.other_processes) == ("failed", recorded)
    assert outcome.reason.startswith("other processes keep the card busy")
    assert "impossible" not in outcome.reason


@pytest.mark.parametrize("idle_processes", [0, 5])
def test_a_false_time_on_a_quiet_card_keeps_its_own_reason(card, idle_processes):
    card.other_processes = idle_processes
    card.untold_ms = 24
    outcome = card.measure()
    assert outcome.status == "failed"
    assert "impossible time" in outcome.reason

    card.untold_ms = 0
    card.repeat_ms = 0.01
    outcome = card.measure()
    assert outcome.status == "wrong"
    assert "skips its work" in outcome.reason


@pytest.mark.parametrize("kernel, status", [("nan", "wrong"), ("no_build", "failed"), ("no_memory", "skipped")])
def test_other_faults_keep_their_status_and_carry_the_neighbours(card, kernel, status):
    card.other_processes = 12
    card.turn_ms = 24
    outcome = card.measure(kernel)
    assert (outcome.status, outcome.conditions.other_processes) == (status, 12)
    assert "other processes" not in outcome.reason


def test_a_neighbour_that_comes_during_the_sustained_load_is_recorded(card, monkeypatch):
    def sustain(*_):
        card.other_processes = 2
        return {}

    monkeypatch.setattr(rounds, "sustain", sustain)
    group = faulty_group("opencl", ["good"])
    case = group.cases[0].model_copy(update={"sustain_seconds": 1})
    outcome = measured_here(card.device, group.only([case]))
    assert (outcome.status, outcome.conditions.other_processes) == ("ok", 2)


def test_a_case_that_hangs_carries_the_neighbours(card, monkeypatch):
    def hang_when_timed(_task, group, budget, **_):
        for message in rounds.measure_group(card.device, group, budget):
            yield message
            if message.step == "being timed":
                raise WorkerHung("hung")

    card.other_processes = 7
    runner = Runner(card.device.info, BUDGET)
    monkeypatch.setattr(runner, "stream", hang_when_timed)
    monkeypatch.setattr(rounds, "_latest_benchmark", {})
    (outcome,) = runner.measure(faulty_group("opencl", ["good"]))
    assert (outcome.reason, outcome.conditions.other_processes) == ("while being timed, it hung", 7)


@pytest.mark.parametrize("others, is_kept", [(0, True), (4, False)])
def test_a_cards_clock_that_was_rejected_beside_others_is_tried_again(card, monkeypatch, others, is_kept):
    monkeypatch.setattr(clocks, "_clocks", {})
    monkeypatch.setattr(clocks, "checked_clock", clocks.HostClock)
    first = clocks.clock_for(card.backend)
    card.other_processes = others
    card.measure()
    assert (clocks.clock_for(card.backend) is first) == is_kept


@pytest.mark.parametrize(
    "allowed, usable, others, seconds, expected",
    [
        (2, 2, 0.1, 1, 0),
        (2, 2, 0.7, 1, 1),
        (2, 2, 0.7, 0.01, None),
        (64, 64, 1, 1, 0),
        (64, 2, 50, 1, 0),
        (64, 2, 63, 1, 1),
    ],
)
def test_only_cores_that_the_kernel_needs_count(monkeypatch, allowed, usable, others, seconds, expected):
    now = SimpleNamespace(seconds=0)

    def cpu_times(percpu):
        ours = SimpleNamespace(user=(1 + others) / allowed * now.seconds, nice=0, system=0)
        return [ours] * allowed + [SimpleNamespace(user=now.seconds, nice=0, system=0)] * 8

    limits = SimpleNamespace(allowed_cores=lambda: set(range(allowed)), usable_cores=lambda: usable)
    times = SimpleNamespace(perf_counter=lambda: now.seconds, process_time=lambda: now.seconds)
    for name, fake in {"host_limits": limits, "time": times, "psutil": SimpleNamespace(cpu_times=cpu_times)}.items():
        monkeypatch.setattr(neighbours, name, fake)
    watch = neighbours.CoreWatch()
    with watch.watching():
        now.seconds = seconds
    assert getattr(watch.conditions(), "other_processes", None) == expected


def test_a_papers_table_says_that_the_device_was_shared():
    records = [spmv_record("m", "auto"), spmv_record("m", "scipy_csr", conditions=Conditions(other_processes=1))]
    assert "shared with other processes for 1 of" in " ".join(tables_of(records)["speedups-spmv"].notes)


def test_a_searchs_own_builders_are_not_reported_as_sharing(shipped):
    sheets = [sheet for name, sheet in sheets_of(shipped).items() if name.startswith("tuning")]
    assert any((sheet.rows["other_processes"].fillna(0) > 0).any() for sheet in sheets)
    assert not [note for sheet in sheets for note in sheet.notes if "shared" in note]
