"""A run's main figures on one device, a line for each."""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from matmark.records.case import size_label
from matmark.records.precision import PRECISIONS, precision_rank
from matmark.records.rates import rate_text, significant
from matmark.records.record import Card, Record
from matmark.report.arithmetic import named_arithmetic, other_arithmetic
from matmark.report.limits import shares
from matmark.report.words import sustained_text
from matmark.suites.catalog import is_peer

_WITH_OWN_LINES = ("limits", "gemm", "tensor", "tuning", "xgemm", "spmv", "batched", "graphs")


def _fastest(records: list[Record]) -> Record:
    return max(records, key=lambda record: record.gflops or 0)


def _size(record: Record) -> str:
    return size_label(*record.case.shape) if record.case.shape else ""


def _problem(record: Record) -> object:
    return record.case.precision, {name: value for name, value in record.case.problem.items() if name != "method"}


def _beside_peer(own: Record, records: list[Record]) -> str:
    peers = [record for record in records if is_peer(record.case.kernel) and _problem(record) == _problem(own)]
    if not peers or is_peer(own.case.kernel):
        return ""
    peer = _fastest(peers)
    place = "" if peer.card == own.card else " on the host's CPU"
    if own.job != peer.job:
        place += " (timed in another job)"
    return f", {(own.gflops or 0) / (peer.gflops or 1):.2f}× {peer.case.kernel}{place}"


def headlines(records: list[Record], card: Card) -> Iterator[tuple[str, str]]:
    suites = defaultdict(list)
    for record in records:
        if record.status == "ok":
            suites[record.case.suite].append(record)
    if limits := suites["limits"]:
        names = [each.case.label if each.case.kernel == "fma" else each.case.kernel for each in limits]
        yield "limits", ", ".join(f"{name} {rate_text(each)}" for name, each in zip(names, limits, strict=True))
    yield from _gemm_headlines([each for each in suites["gemm"] if each.case.problem["mode"]], card)
    yield from _arithmetic_headlines(suites["gemm"])
    yield from _sample_headlines(suites)
    for precision in PRECISIONS:
        chosen = [record for record in suites["xgemm"] if record.case.precision == precision]
        if own := [record for record in chosen if record.case.kernel == "xgemm"]:
            best = _fastest(own)
            clblast = [record for record in chosen if record.case.kernel.startswith("clblast")]
            peers = _beside_peer(best, [each for each in chosen if each not in clblast]) + _beside_peer(best, clblast)
            level = f" (parameters: {best.case.parameters_from})" * (best.case.parameters_from not in (None, "device"))
            yield "xgemm", f"{precision} {_size(best)}: {rate_text(best)}{peers}{level}"
    if stored := [each for each in suites["tuning"] if str(each.facts.get("decision")).startswith("stored")]:
        faster = sum(not str(each.facts["decision"]).startswith("stored the default") for each in stored)
        counts = f"{len(stored)} of {len(suites['tuning'])} searches stored an entry, {faster} of them a new set"
        yield "tuning", f"{counts}; see `matmark tuning show`"
    yield from _spmv_headlines(suites["spmv"])
    yield from _plugin_headlines([*suites["xgemm"], *suites["spmv"]])
    for suite in (suite for suite in suites if suite not in _WITH_OWN_LINES):
        yield suite, f"the fastest is {_fastest(suites[suite]).case.label}: {rate_text(_fastest(suites[suite]))}"
    yield from (("shares", sentence) for sentence in shares(records))


def _gemm_headlines(records: list[Record], card: Card) -> Iterator[tuple[str, str]]:
    """Each precision at its best, in NORMAL where that was measured."""
    parts = []
    for precision in PRECISIONS:
        chosen = [each for each in records if each.case.precision == precision]
        if chosen := [each for each in chosen if each.case.problem["mode"] == "NORMAL"] or chosen:
            best = _fastest(chosen)
            place = "" if best.card.model == card.model else " on the host's CPU"
            parts.append(f"{best.case.label}: {rate_text(best)}{place}")
            for each in filter(sustained_text, chosen):
                yield "sustained", f"{each.case.label}: {sustained_text(each)}"
    if parts:
        yield "gemm", "; ".join(parts)


def _plugin_headlines(records: list[Record]) -> Iterator[tuple[str, str]]:
    """Each at its largest problem, in its widest precision."""
    plugged = [each for each in records if each.case.plugin]
    plugged.sort(key=lambda each: (precision_rank(each.case.precision), each.facts["flops"]))
    for each in {(each.case.suite, each.case.kernel): each for each in plugged}.values():
        narrowed = f", in {other}" if (other := other_arithmetic(each)) else ""
        yield "plugin", f"{each.case.label}: {rate_text(each)}{narrowed}{_beside_peer(each, records)}"


def _spmv_headlines(records: list[Record]) -> Iterator[tuple[str, str]]:
    """In the widest precision: `auto`, or else the best of our kernels, beside each matrix's fastest peer."""
    widest, matrices = max((precision_rank(each.case.precision) for each in records), default=0), defaultdict(list)
    for record in (each for each in records if precision_rank(each.case.precision) == widest):
        matrices[record.case.problem["matrix"], record.case.problem.get("sha256")].append(record)
    speedups, leaders = {}, []
    for group in matrices.values():
        own = [each for each in group if not (is_peer(each.case.kernel) or each.case.plugin)]
        leaders.append(best := _fastest([each for each in own if each.case.kernel == "auto"] or own or group))
        if own and (peers := [each for each in group if is_peer(each.case.kernel)]):
            speedups[len(leaders) - 1] = (best.gflops or 0) / (_fastest(peers).gflops or 1)
    if len(speedups) > 1:
        worst, names = min(speedups, key=speedups.__getitem__), {leaders[index].case.kernel for index in speedups}
        name = f"{names.pop() if len(names) == 1 else 'our best'} {leaders[0].case.precision}"
        place = " on the host's CPU" if len({each.card.id for each in records}) > 1 else ""
        mean = f"{statistics.geometric_mean(speedups.values()):.2f}× the fastest peer{place}"
        at_worst = f"at worst {speedups[worst]:.2f}×, on {leaders[worst].case.problem['matrix']}"
        yield "spmv", f"{name}: {mean} (geometric mean of {len(speedups)} matrices); {at_worst}"
    elif leaders:
        best = _fastest(leaders)
        among = f"the fastest on {len(leaders)} matrices is " if len(leaders) > 1 else ""
        yield "spmv", f"{among}{best.case.label}: {rate_text(best)}{_beside_peer(best, records)}"


def _arithmetic_headlines(records: list[Record]) -> Iterator[tuple[str, str]]:
    for kernel in dict.fromkeys(each.case.kernel for each in records if not each.case.problem["mode"]):
        best = _fastest([each for each in records if each.case.kernel == kernel])
        yield "routes", f"{best.case.label}: {rate_text(best)}, at an error of {best.facts['rel_error']:.1e}"
    broken = defaultdict(list)
    for each in filter(other_arithmetic, records):
        name = f"{each.case.precision} {each.case.problem['mode'] or each.case.kernel}"
        broken[name, named_arithmetic(each)].append(each)
    for (name, named), cases in broken.items():
        found = dict.fromkeys(map(other_arithmetic, cases))
        sizes = {one: [_size(each) for each in cases if other_arithmetic(each) == one] for one in found}
        places = (f"{one} at {', '.join(own)}" for one, own in sizes.items())
        yield "arithmetic", f"{name} did not run {named}, but {' and '.join(places)}"


def _sample_headlines(suites: dict[str, list[Record]]) -> Iterator[tuple[str, str]]:
    if own := [each for each in suites["tensor"] if not is_peer(each.case.kernel)]:
        best = _fastest(own)
        peers = [each for each in suites["tensor"] if each.case.shape == best.case.shape]
        yield "tensor", f"{best.case.label}: {rate_text(best)}{_beside_peer(best, peers)}"
    if own := [each for each in suites["batched"] if each.case.kernel == "fused"]:
        best = max(own, key=lambda each: each.case.problem["batch"])
        rate = f"{significant(best.rate('bytes') or 0)} GB/s{_beside_peer(best, suites['batched'])}"
        yield "batched", f"fused, {best.case.problem['batch']:,} products: {rate}"
    if most := max((int(each.case.problem["chain"]) for each in suites["graphs"]), default=0):
        longest = (each for each in suites["graphs"] if each.case.problem["chain"] == most)
        times = (f"{each.case.kernel} {1e3 * each.timing.median_ms / most:.3g}" for each in longest if each.timing)
        yield "graphs", f"µs for each of {most} products: {', '.join(times)}"
