"""`matmark compare`, on the reference run and its real repeat."""

import random
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from matmark.planning.measuring import as_record
from matmark.planning.plan import Plan
from matmark.planning.verdict import judge
from matmark.records.absence import Absence, write_absences
from matmark.records.record import Conditions, Outcome
from matmark.suites.catalog import label_of
from matmark.verdicts.changes import judge_pairs
from matmark.verdicts.odd_cards import odd_cards
from tests.support.builders import job_on, on_card, record, scaled, spmv_record, write_records

SECOND_H100 = Path(__file__).parents[1] / "data/second-h100.zip"  # a default run on another card than the reference


def slower(pairs, **options):
    return [change.base for change in judge_pairs(pairs, **options) if change.verdict == "slower"]


def lost(answer):
    found = []
    for card in answer["cards"]:
        found += [(card["base"], change["reason"]) for change in card["changes"] if change["regression"]]
    return found


def test_a_real_repeat_raises_no_alarm_either_way(compare):
    for sides in (("reference", "reference-repeat"), ("reference-repeat", "reference")):
        code, answer = compare(*sides)
        assert code == 0
        assert {change["verdict"] for change in answer["cards"][0]["changes"]} == {"unchanged", "no time"}
        sustained = [change for change in answer["cards"][0]["changes"] if change["sustained"]]
        assert len(sustained) > 20
        assert max(abs(change["change_percent"]) for change in sustained) < 2


@pytest.mark.parametrize("shipped_run", ["reference", "reference-repeat"])
def test_a_real_second_card_raises_no_alarm_either_way(compare, tmp_path, shipped_run):
    shutil.unpack_archive(SECOND_H100, tmp_path)
    second = tmp_path / "second-h100"
    for sides in ((shipped_run, second), (second, shipped_run)):
        code, answer = compare(*sides)
        (card,) = answer["cards"]
        assert code == 0
        assert card["base"] != card["new"]
        assert len(card["changes"]) > 250
        assert {change["verdict"] for change in card["changes"]} == {"unchanged", "no time"}


@pytest.mark.slow
def test_five_percent_in_one_steady_case_is_found(pairs, steady):
    assert len(steady) > 100
    for base, new in steady:
        assert slower([(one, scaled(new, 1.05) if other is new else other) for one, other in pairs]) == [base]


@pytest.mark.parametrize("least, most, share", [(1.05, 1.05, 1), (1.06, 1.6, 1), (1.1, 1.1, 0.5), (1.06, 1.4, 0.8)])
def test_many_cases_slowing_down_do_not_hide_each_other(steady, least, most, share):
    chance = random.Random(1)
    count = int(share * len(steady))
    changed = [(base, scaled(new, chance.uniform(least, most))) for base, new in steady[:count]]
    assert slower(changed + steady[count:]) == [base for base, _ in changed]


def test_a_capped_clock_shows_among_a_fleets_few_cases(steady):
    few, factors = steady[:12], [1, 1, 1, 1.05, 1.1, 1.18, 1.22, 1.25, 1.3, 1.33, 1.36, 1.39]
    assert slower([(base, scaled(new, factor)) for (base, new), factor in zip(few, factors, strict=True)]) == [
        base for base, _ in few[3:]
    ]


def test_a_noisier_machine_widens_the_spread(steady):
    chance = random.Random(1)
    noisy = [(base, scaled(new, chance.lognormvariate(0, 0.025))) for base, new in steady]
    assert max(new.timing.median_ms / base.timing.median_ms for base, new in noisy) > 1.05
    assert slower(noisy) == []
    assert slower([(noisy[0][0], scaled(noisy[0][1], 1.2)), *noisy[1:]]) == [noisy[0][0]]


@pytest.mark.parametrize(
    "placements, copies, unseen, found",
    [(16, 4, 1.02, 1.034), (16, 1, 1.034, 1.05), (1, 4, 1.034, 1.05), (1, 1, 1.06, 1.09)],
)
def test_a_skewed_matrix_must_slow_by_more_than_its_place_in_memory_explains(pairs, placements, copies, unseen, found):
    skewed = next(base for base, _ in pairs if label_of(base.case) == "auto double generated:powerlaw")
    skewed = skewed.model_copy(update={"facts": skewed.facts | {"placements": placements, "copies": copies}})
    assert slower([(skewed, scaled(skewed, unseen)), *pairs]) == []
    assert slower([(skewed, scaled(skewed, found)), *pairs]) == [skewed]


def test_many_cases_of_one_side_alone_are_counted_unless_all_are_asked_for(matmark, tmp_path):
    command = ("compare", "reference", "reference-repeat", "--directory", tmp_path)
    short = matmark(*command).stdout
    long = matmark(*command, "--all").stdout
    assert "cases are only in the first run" in short
    assert "cublas double NORMAL 8192" not in short
    assert "cublas double NORMAL 8192" in long


def test_the_thresholds(steady):
    base = steady[0][0]
    brief = scaled(base, 0.039 / base.timing.median_ms)
    throttled = scaled(base, 1, conditions=Conditions(throttling=["power cap"]))

    def is_found(case, factor, **options):
        return bool(slower([(case, scaled(case, factor)), *steady[1:]], **options))

    assert not is_found(base, 1.025)
    assert is_found(base, 1.035)
    assert not is_found(base, 1.035, threshold_percent=4)
    for unsteady in (brief, throttled):
        assert not is_found(unsteady, 1.09)
        assert is_found(unsteady, 1.12)


def test_a_product_that_waits_for_memory_may_differ_more_between_two_cards(steady):
    square = next(base for base, _ in steady if label_of(base.case) == "cublas half NORMAL 4096")
    thin = square.model_copy(
        update={"case": square.case.model_copy(update={"problem": square.case.problem | {"m": 1}})}
    )

    def is_found(base, factor, card):
        (new,) = on_card([scaled(base, factor)], card)
        return bool(slower([(base, new), *steady]))

    assert [is_found(thin, 1.07, "other"), is_found(thin, 1.09, "other")] == [False, True]
    assert is_found(square, 1.07, "other")
    assert is_found(thin, 1.04, thin.card.id)


def test_a_short_product_that_first_scales_its_operands_may_move_by_two_microseconds(pairs, steady):
    """In two processes, one H100 took 49.8 and 51.6 µs for the first case, and 60.4 and 62.5 for `narrow_fp16`."""
    by_label = {label_of(base.case): base for base, _ in pairs}

    def is_found(label, base_ms, new_ms):
        measured = by_label[label]
        base = scaled(measured, base_ms / measured.timing.median_ms)
        return bool(slower([(base, scaled(base, new_ms / base_ms)), *steady]))

    assert not is_found("emulated_double double 32", 0.0498, 0.0516)
    assert is_found("emulated_double double 32", 0.0498, 0.0525)
    assert is_found("emulated_double double 2048", 0.498, 0.516)
    assert not is_found("narrow_fp16 single 2048", 0.0604, 0.0625)
    assert is_found("narrow_fp16 single 2048", 0.0604, 0.0632)
    assert not is_found("split_fp16 single 2048", 0.0604, 0.0625)
    assert is_found("narrow_bf16 single 2048", 0.0604, 0.0625)
    assert is_found("cublas double NORMAL 1024", 0.0498, 0.0516)


def test_another_card_must_be_five_percent_slower_unless_it_is_hot(steady):
    base = steady[0][0]

    def is_found(factor, throttling):
        (other,) = on_card([scaled(base, factor, conditions=Conditions(throttling=throttling))], "other")
        return bool(slower([(base, other), *steady[1:]]))

    assert [is_found(1.04, []), is_found(1.06, [])] == [False, True]
    assert [is_found(1.04, ["power cap"]), is_found(1.04, ["heat"])] == [False, True]


def test_a_run_is_named_by_name_folder_device_or_date(compare, matmark, tmp_path, steady):
    old = on_card([base for base, _ in steady[:9]], "card")
    update = {"date": old[0].date + timedelta(days=2), "driver": "999.1"}
    write_records(tmp_path / "results", [*old, scaled(old[0], 1.5, **update)])
    day, folder = f"{old[0].date + timedelta(days=1):%Y-%m-%d}", tmp_path / "results/runs/local"
    for base, new in (
        (f"local@{day}", "local"),
        (f"{folder}@{day}T00:00Z", folder / "card"),
        (f"local/card@{day}", folder),
    ):
        code, answer = compare(base, new)
        (card,) = answer["cards"]
        assert (code, answer["regressions"], card["changes"][0]["change_percent"]) == (1, 1, pytest.approx(50))
        assert card["changes"][0]["low_percent"] < 50 < card["changes"][0]["high_percent"]
        assert card["provenance"] == [{"what": "driver", "base": old[0].driver, "new": "999.1", "cases": 1}]
    assert compare("local", f"local@{day}")[0] == compare("local", "local")[0] == 0
    for form, heading in (("text", "1 regression from"), ("markdown", "## 1 regression from")):
        done = matmark("compare", f"local@{day}", "local", "-d", tmp_path, "--format", form)
        assert done.stdout.startswith(heading)
        assert all(words in done.stdout for words in ("+50.0%", "999.1", "8 not measured again"))


@pytest.mark.parametrize(
    "arguments, message",
    [
        (("referenze", "local"), "did you mean 'reference'"),
        (("local@yesterday", "local"), "is not a date"),
        (("local@2001-01-01", "local"), "no records that old"),
        (("local", "reference"), "no timed case in common"),
        (("published", "two"), "no card or model in common"),
        (("local", "local", "--threshold", "nan"), "--threshold"),
    ],
)
def test_what_cannot_be_compared_exits_2(compare, tmp_path, arguments, message):
    write_records(
        tmp_path / "results",
        [spmv_record("m"), *on_card([spmv_record("m")], "a", "two"), *on_card([spmv_record("m")], "b", "two")],
    )
    code, answer = compare(*arguments)
    assert code == 2
    assert message in answer


def test_a_case_that_lost_its_time_is_a_regression_and_one_not_asked_for_is_not(compare, tmp_path):
    base = [spmv_record(name, run="old") for name in "abcd"]
    write_records(
        tmp_path / "results", [*base, spmv_record("a", day=2), spmv_record("b", status="skipped"), spmv_record("e")]
    )
    absence = Absence(
        date=base[0].date + timedelta(hours=1), reason="killed", device="card-1", cases=[base[0].case, base[2].case]
    )
    write_absences(tmp_path / "results/runs/local", "job", [absence])
    code, answer = compare("old", "local")
    assert (code, lost(answer)) == (1, [("card-1", "missing: killed"), ("card-1", "skipped: a reason")])
    assert [
        [case["problem"]["matrix"] for case in answer["cards"][0][side]] for side in ("only_in_base", "only_in_new")
    ] == [["d"], ["e"]]


def test_a_fleets_cards_are_matched_by_id_then_by_slot(compare, tmp_path):
    def card(name, run, host, pci="0"):
        return on_card([spmv_record("m", day=1 + (run == "new"))], name, run, host=host, pci=pci)

    old = [card("a", "old", "n1"), card("b", "old", "n1", "1"), card("c", "old", "n2"), card("d", "old", "n3")]
    new = [card("a", "new", "n1"), card("c2", "new", "n2")]
    write_records(tmp_path / "results", [stored for own in old + new for stored in own])
    assert [gap["card"] for gap in compare("old", "new")[1]["why_not_judged"]] == ["b", "d"]
    silent = Absence(date=new[0][0].date, reason="only 1 of its 2 GPUs answer", host="n1", present=["a"])
    write_absences(tmp_path / "results/runs/new", "job", [silent])
    code, answer = compare("old", "new")
    assert [(card["base"], card["new"]) for card in answer["cards"]] == [("b", None), ("a", "a"), ("c", "c2")]
    assert (code, lost(answer), answer["cards_only_in_base"]) == (1, [("b", f"missing: {silent.reason}")], ["d"])


def test_a_card_whose_job_ended_before_its_first_record_is_lost(compare, tmp_path):
    old = [stored for name in "ab" for stored in on_card([spmv_record("m")], name, "old", host="n1", pci=name)]
    write_records(tmp_path / "results", [*old, *on_card([spmv_record("m", day=2)], "a", "new", host="n1", pci="b")])
    cut = Absence(date=old[0].date, reason="the job did not finish", device="b", cases=[old[1].case])
    write_absences(tmp_path / "results/runs/new", "job", [cut])
    assert lost(compare("old", "new")[1]) == [("b", "missing: the job did not finish")]


def test_a_forced_job_that_never_ran_does_not_pass_on_its_old_records(compare, cpu, tmp_path):
    results = tmp_path / "results"
    job = job_on(cpu, "limits", forced=True, kernels="copy")
    (case,) = job.groups()[0].cases
    write_records(results, [as_record(job, Outcome(case=case, status="ok", timing=record().timing))])
    before = datetime.now(UTC)
    job = job.model_copy(update={"not_before": datetime.now(UTC)})
    plan = Plan(run="local", jobs=[job], pending=[job])
    assert not judge(plan, results).is_well
    assert lost(compare(f"local@{before.isoformat()}", "local")[1]) == [
        (cpu.card.id, "missing: the job did not finish")
    ]


def test_two_models_and_published_figures(compare, reference):
    code, answer = compare("reference", "published/a5000")
    (card,) = answer["cards"]
    assert (code, len(card["changes"]), card["provenance"][0]["new"]) == (1, 37, "A5000")
    assert {change["base_ms"] for change in card["changes"]} <= {
        timed.timing.warm_ms for timed in reference if timed.timing
    }
    assert compare("published/geforce-gtx-680", "published/geforce-gtx-titan")[0] == 0


def test_the_odd_one_out_is_named_among_three_or_more(pairs, steady):
    first, second = ([pair[side] for pair in pairs] for side in (0, 1))
    alike = [*on_card(first, "a"), *on_card(second, "b")]
    assert list(odd_cards([*alike, *on_card([scaled(timed, 1.002) for timed in first], "c")])) == [
        (False, f"The 3 cards of the model {first[0].card.model} agree.")
    ]
    slow = on_card([scaled(timed, 1.2 if timed is steady[0][0] else 1.002) for timed in first], "c", host="node7")
    ((is_odd, sentence),) = odd_cards([*alike, *slow])
    assert is_odd
    assert f"c (node7) is slower in 1 of {len(first)} cases; {label_of(steady[0][0].case)} takes" in sentence
    assert list(odd_cards([*on_card(first, "a"), *slow])) == []


@pytest.mark.parametrize("within", ["", "results"])
def test_a_working_folders_job_files_are_not_taken_for_records(matmark, tmp_path, within):
    write_records(tmp_path / "paper/results", [record()])
    write_records(tmp_path / "results", [record(day=2)])
    (tmp_path / "paper/results/jobs").mkdir()
    (tmp_path / "paper/results/jobs/figures.json").write_text("{}")
    done = matmark("compare", tmp_path / "paper" / within, "local", "--directory", tmp_path)
    assert (done.exit_code, "Passed over" in done.output) == (0, False)


@pytest.mark.parametrize("backend, is_found", [("cuda", True), ("opencl", False)])
def test_gaps_between_passes_are_allowed_for_only_where_they_are_launched_one_by_one(steady, backend, is_found):
    base = next(base for base, _ in steady if base.case.problem.get("passes") == 16)
    base = scaled(base, 0.05 / base.timing.median_ms, case=base.case.model_copy(update={"backend": backend}))
    assert (base in slower([(base, scaled(base, 1.07)), *steady])) == is_found
