"""A pass must mean a pass: what `matmark compare` may never call "No regression", in text or in JSON."""

import shutil

import pytest

from matmark.records.record import Conditions, Timing
from matmark.verdicts.changes import judge_pairs, judge_sustained
from matmark.verdicts.odd_cards import odd_cards
from tests.support.builders import on_card, scaled, spmv_record, write_records


@pytest.fixture
def judged(compare, matmark, tmp_path):
    """Stores records as the runs `old` and `new`, and returns the exit status, the JSON and the text."""

    def run(old=(), new=(), sides=("old", "new")):
        for name, records in (("old", old), ("new", new)):
            write_records(tmp_path / "results", [record.model_copy(update={"run": name}) for record in records])
        code, answer = compare(*sides)
        done = matmark("compare", *sides, "--directory", tmp_path)
        assert done.exit_code == code
        assert ("No regression" in done.stdout) == (code == 0)
        return code, answer, done.stdout

    return run


@pytest.fixture(scope="module")
def sustained(pairs):
    """Three cases of the reference that were put under sustained load, as many as a fleet's check has."""
    loaded = [base for base, _ in pairs if base.facts.get("sustained_throttling") == "power cap"]
    return [record for record in loaded if not record.conditions.throttling][:3]


def sustaining(records, share, **facts):
    """The same burst times an hour later, with a share of the sustained rates."""
    later = []
    for record in records:
        rate = {"sustained_gflops": share * record.facts["sustained_gflops"]}
        later.append(scaled(record, 1, facts=record.facts | rate | facts))
    return later


def fleet(names, day=1):
    return [on_card([spmv_record("m", day=day)], name)[0] for name in names]


@pytest.mark.parametrize("status", ["wrong", "failed"])
@pytest.mark.parametrize("in_base", [None, "skipped", "unsupported", "refused", "wrong", "failed", "ok"])
def test_a_wrong_or_failed_case_fails_and_is_named_first_whatever_the_base_has(judged, status, in_base):
    old = [spmv_record("good"), spmv_record("slow")]
    if in_base:
        old.append(spmv_record("bad", status=in_base))
    new = [spmv_record("good", day=2), spmv_record("slow", time_ms=9, day=2), spmv_record("bad", status=status, day=2)]
    code, answer, text = judged(old, new)

    (fault,) = answer["wrong_or_failed"]
    assert (code, answer["regressions"], fault["problem"]["matrix"], fault["status"]) == (1, 2, "bad", status)
    first = answer["cards"][0]["changes"][0]
    assert (first["verdict"], first["regression"]) == ("lost" if in_base == "ok" else status, True)
    assert text.index("hyb double bad") < text.index(f"{status}: a reason") < text.index("slower")


def test_a_wrong_case_is_named_among_many_that_the_base_lacks(judged):
    more = [spmv_record(f"m{number}") for number in range(20)]
    code, _, text = judged([spmv_record("a")], [spmv_record("a", day=2), *more, spmv_record("bad", status="wrong")])
    assert (code, "hyb double bad" in text, "wrong: a reason" in text) == (1, True, True)


def test_a_wrong_case_is_named_where_nothing_else_can_be_compared(judged):
    code, answer, _ = judged([spmv_record("a")], [spmv_record("bad", status="wrong")])
    assert (code, len(answer["wrong_or_failed"])) == (1, 1)


def test_a_wrong_case_is_named_on_a_card_that_the_base_lacks(judged):
    code, answer, text = judged(fleet("a"), [*fleet("a", day=2), *on_card([spmv_record("m", status="wrong")], "b")])
    assert (code, answer["regressions"], answer["wrong_or_failed"][0]["card"]) == (1, 1, "b")
    assert "wrong: a reason" in text
    assert judged(sides=("old/a", "new"))[0] == 0


def test_a_case_that_was_wrong_and_is_mended_passes(judged):
    old = [spmv_record("a"), spmv_record("b", status="wrong")]
    assert judged(old, [spmv_record("a", day=2), spmv_record("b", day=2)])[0] == 0


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize(
    "before, after", [([], ["heat"]), (["power cap"], ["heat", "power cap"]), ([], ["power cap"])], ids=str
)
def test_new_throttling_explains_a_slowdown_and_does_not_excuse_it(judged, steady, count, before, after):
    old = [scaled(base, 1, conditions=Conditions(throttling=before)) for base, _ in steady[:count]]
    new = [scaled(repeat, 1.08, conditions=Conditions(throttling=after)) for _, repeat in steady[:count]]
    code, answer, text = judged(old, new)
    reasons = {change["reason"] for change in answer["cards"][0]["changes"] if change["regression"]}
    assert (code, answer["regressions"], reasons) == (1, count, {f"newly throttled: {after[0]}"})
    assert f"newly throttled: {after[0]}" in text


def test_throttling_that_has_ended_excuses_nothing(steady):
    changed = [(scaled(base, 1, conditions=Conditions(throttling=["heat"])), scaled(new, 1.08)) for base, new in steady]
    assert {change.verdict for change in judge_pairs(changed)} == {"slower"}


def test_a_newly_throttled_card_is_the_odd_one_out(steady):
    records = [base for base, _ in steady[:12]]
    hot = [scaled(record, 1.08, conditions=Conditions(throttling=["heat"])) for record in records]
    (finding,) = odd_cards([*on_card(records, "a"), *on_card(records, "b"), *on_card(hot, "c")])
    assert "c is slower in 12 of 12 cases" in finding.sentence
    assert "newly throttled: heat" in finding.sentence


def test_one_card_of_eight_sustains_half_its_rate(judged, sustained):
    old = []
    new = []
    for number in range(8):
        old += on_card(sustained, f"card{number}")
        new += on_card(sustaining(sustained, 0.5 if number == 5 else 1 - number / 200), f"card{number}")
    code, answer, text = judged(old, new)

    (card,) = [card for card in answer["cards"] if card["changes"][0]["regression"]]
    slower = [(change["sustained"], change["change_percent"]) for change in card["changes"] if change["regression"]]
    assert (code, card["new"], slower) == (1, "card5", [(True, pytest.approx(100))] * 3)
    assert text.count("(cuda), sustained") == 3

    (finding,) = odd_cards(new)
    assert finding.is_odd
    assert "card5 is slower in 3 of 3 sustained rates" in finding.sentence
    assert "97.0% more time under sustained load" in finding.sentence  # the median card sustains 0.985


def test_a_sustained_rate_is_held_closer_to_the_same_cards_than_to_another_healthy_ones(sustained):
    def verdicts(later):
        return {change.verdict for change in judge_sustained(list(zip(sustained, later, strict=True)))}

    assert verdicts(sustaining(sustained, 0.97)) == {"unchanged"}
    assert verdicts(sustaining(sustained, 0.93)) == {"slower"}
    assert verdicts(on_card(sustaining(sustained, 0.93), "other")) == {"unchanged"}
    assert verdicts(on_card(sustaining(sustained, 0.89), "other")) == {"slower"}
    assert verdicts(on_card(sustaining(sustained, 0.93, sustained_throttling="heat, power cap"), "other")) == {"slower"}


def test_a_sustained_rate_that_only_one_run_has_is_said_to_be_not_compared(judged, sustained):
    unloaded = [scaled(record, 1, facts={"flops": record.facts["flops"]}) for record in sustained]
    _, answer, text = judged(sustained, unloaded)
    assert answer["cards"][0]["sustained_not_compared"] == 3
    assert "Not compared: 3 sustained rates" in text


@pytest.mark.parametrize(
    "old, new, lone",
    [("ab", "a", ["b"]), ("a", "ab", ["b"]), ("abc", "ax", ["c"]), ("abc", "axy", []), ("a", "xy", [])],
)
def test_a_card_that_nothing_stands_in_for_is_not_judged(judged, old, new, lone):
    code, answer, text = judged(fleet(old), fleet(new, day=2))
    assert [gap["card"] for gap in answer["why_not_judged"]] == lone
    assert (code, answer["not_judged"], answer["regressions"]) == (len(lone), len(lone), 0)
    assert ("lacks this card" in text) == bool(lone)


def test_naming_a_device_still_compares_a_part(judged, tmp_path):
    assert judged(fleet("ab"), fleet("ac", day=2) + on_card([spmv_record("m")], "d", model="Other"))[0] == 1
    runs = tmp_path / "results/runs"
    for sides in (("old/a", "new"), ("old", "new/a"), ("old/a", "new/a"), (runs / "old/a/spmv", "new")):
        assert judged(sides=sides)[0] == 0


def test_a_run_with_the_name_of_its_only_device_is_a_whole_run(judged, tmp_path):
    judged(fleet("ab"), fleet("a", day=2))
    shutil.move(tmp_path / "results/runs/new", tmp_path / "results/runs/a")
    assert (judged(sides=("old", "a"))[0], judged(sides=("old", "a/a"))[0]) == (1, 0)


def test_a_card_with_no_case_in_common_is_not_judged(judged):
    code, answer, _ = judged(fleet("ab"), [*fleet("a", day=2), *on_card([spmv_record("other")], "b")])
    assert (code, [gap["card"] for gap in answer["why_not_judged"]]) == (1, ["b"])


@pytest.mark.parametrize("others", [[], ["same"]])
def test_a_matrix_with_the_same_name_and_other_contents_is_not_judged(judged, others):
    old = [spmv_record(name) for name in ("mesh", *others)]
    new = [spmv_record("mesh", sha256="edited", day=2), *(spmv_record(name, day=2) for name in others)]
    code, answer, text = judged(old, new)
    (gap,) = answer["why_not_judged"]
    assert (code, answer["not_judged"], gap["reason"]) == (1, 1, "'mesh' has other contents than in 'old'")
    assert gap["reason"] in text


def test_only_the_latest_version_of_an_edited_matrix_counts(judged):
    first = spmv_record("mesh")
    edited = spmv_record("mesh", sha256="edited", day=3)
    assert judged([spmv_record("mesh", sha256="edited")], [first, edited])[0] == 0
    assert judged(sides=("new@2026-01-02", "new"))[0] == 1


def test_a_renamed_matrix_is_judged(judged):
    assert judged([spmv_record("mesh", sha256="same")], [spmv_record("grid", sha256="same", day=2)])[0] == 0


@pytest.mark.parametrize("is_new_printed", [False, True])
@pytest.mark.parametrize("entries, not_judged", [(10**6, 0), (999, 1)])
def test_a_logs_matrix_is_known_by_its_sizes(judged, is_new_printed, entries, not_judged):
    def printed(record):
        case = record.case.model_copy(update={"problem": {"matrix": "mesh"}})
        timing = Timing(median_ms=0.5, warm_ms=0.5, clock="published")
        return record.model_copy(update={"case": case, "timing": timing, "date": None})

    new = spmv_record("mesh", entries=entries)
    code, answer, _ = judged([printed(spmv_record("mesh"))], [printed(new) if is_new_printed else new])
    assert (code, answer["not_judged"]) == (not_judged, not_judged)


def test_the_limit_is_given_for_each_kind_of_case(judged, pairs):
    new = []
    for base, repeat in pairs:
        is_slowed = repeat.case.kernel == "launches" and repeat.case.problem["chain"] == 32
        new.append(scaled(repeat, 1.55 * base.timing.median_ms / repeat.timing.median_ms if is_slowed else 1))
    code, answer, text = judged([base for base, _ in pairs], new)

    (card,) = answer["cards"]
    slowed = max(card["changes"], key=lambda change: change["change_percent"])
    limits = {limit["kind"]: limit for limit in card["smallest_visible"]}
    assert (code, slowed["kernel"], set(limits)) == (
        0,
        "launches",
        {"steady", "brief", "throttled", "sustained", "host"},
    )
    assert 50 < slowed["change_percent"] < slowed["limit_percent"] <= limits["host"]["largest_percent"]
    assert all(change["change_percent"] <= change["limit_percent"] for change in card["changes"])
    (line,) = [line for line in text.splitlines() if "on the host's clock" in line]
    assert line.split()[-2:] == [f"{limits['host'][name]:.0f}%" for name in ("typical_percent", "largest_percent")]


def test_a_slowdown_just_over_the_stated_limit_is_reported(pairs):
    for change in judge_pairs(pairs)[::10]:
        factor = 1.01 * (1 + change.limit_percent / 100) * change.times_ms.base / change.times_ms.new
        slowed = [(base, scaled(new, factor) if new is change.new else new) for base, new in pairs]
        (verdict,) = [other.verdict for other in judge_pairs(slowed) if other.base is change.base]
        assert verdict == "slower"
