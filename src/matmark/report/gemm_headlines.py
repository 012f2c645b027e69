"""The gemm suite's main figures on one device, a line for each."""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from matmark.records.precision import PRECISIONS, precision_rank
from matmark.records.rates import flops_text, rate_text
from matmark.records.record import Card, Record
from matmark.report.arithmetic import named_arithmetic, other_arithmetic
from matmark.report.peaks import Peaks
from matmark.report.shape_sets import by_set
from matmark.report.words import sustained_text

Lines = Iterator[tuple[str, str]]
_FLOAT_BITS = 24


def _rate(record: Record) -> float:
    return record.gflops or 0


def _vendors(records: list[Record], card: Card) -> Lines:
    """Each precision at its best, in NORMAL where that was measured. The report's precisions share a line."""
    lines = defaultdict(list)
    for precision, row in PRECISIONS.items():
        chosen = [each for each in records if each.case.precision == precision]
        if chosen := [each for each in chosen if each.case.problem["mode"] == "NORMAL"] or chosen:
            best = max(chosen, key=_rate)
            place = "" if best.card.model == card.model else " on the host's CPU"
            lines[row.operands].append(f"{best.case.label}: {rate_text(best)}{place}")
            for each in filter(sustained_text, chosen):
                yield "sustained", f"{each.case.label}: {sustained_text(each)}"
    yield from (("gemm", "; ".join(parts)) for parts in lines.values())


def _shapes(records: list[Record], peaks: Peaks) -> Lines:
    """Each shape counts once, with its faster library. Squares alone are no list of shapes."""
    records = sorted(records, key=lambda each: precision_rank(each.case.precision))
    for name, members in by_set([each for each in records if each.case.problem["mode"] == "NORMAL"]).items():
        bests: dict[object, dict[str, Record]] = {(each.case.precision, each.case.operands): {} for each in members}
        for each in sorted(members, key=_rate):
            bests[each.case.precision, each.case.operands][each.case.size] = each
        for by_size in bests.values():
            if len(own := list(by_size.values())) > 1 and any(len(set(each.case.shape or ())) > 1 for each in own):
                rates = f"{flops_text(min(map(_rate, own)))} to {flops_text(max(map(_rate, own)))}"
                shares = [share for each in own if (share := peaks.share(each))]
                median = f", and in the median {statistics.median(shares):.0%} of the roofline" if shares else ""
                subject = f"{name} in {own[0].case.precision}: the vendor's GEMM on {len(own)} shapes"
                yield "shapes", f"{subject} reaches {rates}{median}"


def _routes(routes: list[Record], vendors: list[Record]) -> Lines:
    for kernel, precision in dict.fromkeys((each.case.kernel, each.case.precision) for each in routes):
        own = (each for each in routes if (each.case.kernel, each.case.precision) == (kernel, precision))
        best = max(own, key=_rate)
        problem = precision, best.case.problem | {"mode": "NORMAL"}
        peers = [
            each for each in vendors if (each.case.precision, each.case.problem) == problem and each.job == best.job
        ]
        peer = max(peers, key=_rate, default=None)
        gain = f", {_rate(best) / _rate(peer):.2f}× {peer.case.kernel}" if peer else ""
        fallback = " (it chose the native product)" * (best.facts.get("algorithm") == "native")
        yield (
            "own GEMM",
            f"{best.case.label}: {rate_text(best)}{gain}, at an error of {best.facts['rel_error']:.1e}{fallback}",
        )


def _arithmetic(records: list[Record]) -> Lines:
    broken, short = defaultdict(list), defaultdict(set)
    for each in records:
        name = f"{each.case.precision} {each.case.problem['mode'] or each.case.kernel}"
        if other_arithmetic(each):
            broken[name, named_arithmetic(each)].append(each)
        bits = int(each.facts.get("accumulator_bits", _FLOAT_BITS))
        if PRECISIONS[each.case.precision].accumulator == "float32" and bits < _FLOAT_BITS:
            short[name].add(bits)
    for (name, named), cases in broken.items():
        found = dict.fromkeys(map(other_arithmetic, cases))
        sizes = {one: [each.case.size for each in cases if other_arithmetic(each) == one] for one in found}
        places = (f"{one} at {', '.join(dict.fromkeys(own))}" for one, own in sizes.items())
        yield "arithmetic", f"{name} did not run {named}, but {' and '.join(places)}"
    if short:
        kept = ", ".join(f"{name} {min(bits)}" for name, bits in short.items())
        yield "sums", f"of a float's {_FLOAT_BITS} bits, the accumulator keeps: {kept}"


def gemm_headlines(records: list[Record], card: Card, peaks: Peaks) -> Lines:
    """Of the records that are `ok`."""
    vendors = [each for each in records if each.case.problem["mode"]]
    yield from _vendors(vendors, card)
    yield from _shapes(vendors, peaks)
    yield from _routes([each for each in records if not each.case.problem["mode"]], vendors)
    yield from _arithmetic(records)
