import random

from builders import BUDGET

from matmark.kernels.xgemm_defaults import starting_points
from matmark.kernels.xgemm_parameters import NAMES, fault
from matmark.records.record import Outcome, Timing
from matmark.tuning import search
from matmark.tuning.space import Space, behaviour


def as_gpu(cpu, largest_group=1024):
    return cpu.model_copy(update={"kind": "gpu", "largest_group": largest_group, "local_memory_bytes": 49152})


class ScriptedRunner:
    """Each case takes a second of a pretended clock, and `judge` gives its time in ms, or None for a wrong answer."""

    def __init__(self, device, judge, monkeypatch):
        self.device, self.budget, self.judge, self.seconds = device, BUDGET, judge, 0
        monkeypatch.setattr(search.time, "monotonic", lambda: self.seconds)

    def measure_unforeseen(self, group, budget):
        for case in group.cases:
            self.seconds += 1 if case.shape[0] == 256 else 0
            if time_ms := self.judge(case):
                yield Outcome(case=case, status="ok", timing=Timing(median_ms=time_ms, warm_ms=time_ms, clock="host"))
            else:
                yield Outcome(case=case, status="wrong", reason="scripted")


def test_every_starting_point_is_valid_and_fits(cpu):
    for device in (cpu, as_gpu(cpu), as_gpu(cpu, 64), as_gpu(cpu, 1)):
        for precision in ("single", "double"):
            for parameters in starting_points(device, precision):
                assert fault(parameters) == ""
                assert parameters["MDIMC"] * parameters["NDIMC"] <= device.largest_group


def test_the_search_reaches_every_parameter_and_never_repeats_itself(cpu):
    space, chance, tried = Space(as_gpu(cpu), 4), random.Random(0), set()
    origin = starting_points(space.device, "single")[0]
    changed = set()
    for _ in range(100):
        candidate = space.neighbour(origin, tried, chance)
        assert fault(candidate) == ""
        tried.add(behaviour(candidate))
        changed |= {name for name in NAMES if candidate[name] != origin[name]}
    assert (len(tried), changed) == (100, set(NAMES))


def test_the_winner_is_the_fastest_that_is_right_on_every_shape(cpu, monkeypatch):
    def judge(case):
        p = case.parameters
        if p["KWI"] == 8 or (p["STRN"] == 0 and case.shape == (1, 1, 1)):
            return None
        return p["KWG"] * (1 + p["STRN"])

    runner, log = ScriptedRunner(as_gpu(cpu), judge, monkeypatch), []
    winner = search.Search(runner, "single", log.append).run(tune_seconds=40, largest_size=256)
    right = [each.case.parameters for each in log if each.status == "ok" and each.case.parameters["STRN"] == 1]
    assert any(each.status == "ok" and each.case.parameters["STRN"] == 0 for each in log)
    assert winner.case.parameters["STRN"] == 1
    assert winner.case.parameters["KWG"] == min(each["KWG"] for each in right)
    assert min(each.timing.median_ms for each in log if each.timing) < log[0].timing.median_ms
    assert 30 <= winner.facts["candidates"] <= 40


def test_without_a_right_candidate_there_is_no_winner(cpu, monkeypatch):
    runner = ScriptedRunner(as_gpu(cpu), lambda _: None, monkeypatch)
    winner = search.Search(runner, "single", lambda _: None).run(tune_seconds=10, largest_size=256)
    assert (winner.status, winner.case.parameters) == ("wrong", {})
