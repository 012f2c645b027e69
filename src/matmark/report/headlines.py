"""A run's main figures on one device, a line for each."""

from collections import defaultdict
from collections.abc import Iterator

from matmark.records.case import PRECISIONS, size_label
from matmark.records.record import Card, Record
from matmark.report.limits import shares
from matmark.report.promises import named_arithmetic, other_arithmetic
from matmark.report.words import is_peer, rate_text, significant, sustained_text

_MOST_MATRICES = 6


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
    for kernels in (("copy", "read"), ("fma",)):
        chosen = [record for record in suites["limits"] if record.case.kernel in kernels]
        names = [r.case.label if r.case.kernel == "fma" else r.case.kernel for r in chosen]
        if chosen:
            yield "limits", ", ".join(f"{name} {rate_text(r)}" for name, r in zip(names, chosen, strict=True))
    for precision in PRECISIONS:
        chosen = [each for each in suites["gemm"] if each.case.precision == precision and each.case.problem["mode"]]
        normal = [record for record in chosen if record.case.problem["mode"] == "NORMAL"]
        if chosen:
            best = _fastest(normal or chosen)
            place = "" if best.card.model == card.model else " on the host's CPU"
            yield "gemm", f"{best.case.label}: {rate_text(best)}{place}"
            for each in filter(sustained_text, normal or chosen):
                yield "sustained", f"{each.case.label}: {sustained_text(each)}"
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
    yield from (("shares", sentence) for sentence in shares(records))


def _plugin_headlines(records: list[Record]) -> Iterator[tuple[str, str]]:
    """Each at its largest problem, in its widest precision."""
    plugged = [each for each in records if each.case.plugin]
    plugged.sort(key=lambda each: (PRECISIONS.index(each.case.precision), each.facts["flops"]))
    for each in {(each.case.suite, each.case.kernel): each for each in plugged}.values():
        narrowed = f", in {other}" if (other := other_arithmetic(each)) else ""
        yield "plugin", f"{each.case.label}: {rate_text(each)}{narrowed}{_beside_peer(each, records)}"


def _spmv_headlines(records: list[Record]) -> Iterator[tuple[str, str]]:
    matrices = defaultdict(list)
    for record in records:
        matrices[record.case.problem["matrix"], record.case.problem.get("sha256")].append(record)
    ranked = sorted(matrices.values(), key=lambda group: -(_fastest(group).gflops or 0))
    if len(matrices) > 1:
        yield "spmv", f"the fastest is {_fastest(records).case.label}: {rate_text(_fastest(records))}"
    for group in ranked[:_MOST_MATRICES]:
        widest = [record for record in group if record.case.precision == "double"] or group
        best = _fastest([each for each in widest if not (is_peer(each.case.kernel) or each.case.plugin)] or widest)
        namesakes = sum(key[0] == best.case.problem["matrix"] for key in matrices)
        version = f" ({str(best.case.problem['sha256'])[:8]})" if namesakes > 1 else ""
        yield "spmv", f"{best.case.label}{version}: {rate_text(best)}{_beside_peer(best, widest)}"
    if len(matrices) > _MOST_MATRICES:
        yield "spmv", f"and {len(matrices) - _MOST_MATRICES} more matrices in the table"


def _arithmetic_headlines(records: list[Record]) -> Iterator[tuple[str, str]]:
    for kernel in dict.fromkeys(each.case.kernel for each in records if not each.case.problem["mode"]):
        best = _fastest([each for each in records if each.case.kernel == kernel])
        yield "gemm", f"{best.case.label}: {rate_text(best)}, at an error of {best.facts['rel_error']:.1e}"
    broken = defaultdict(list)
    for each in filter(other_arithmetic, records):
        name = f"{each.case.precision} {each.case.problem['mode'] or each.case.kernel}"
        broken[name, named_arithmetic(each)].append(each)
    for (name, named), cases in broken.items():
        found = dict.fromkeys(map(other_arithmetic, cases))
        places = (
            f"{one} at {', '.join(_size(each) for each in cases if other_arithmetic(each) == one)}" for one in found
        )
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
    if chains := [int(each.case.problem["chain"]) for each in suites["graphs"]]:
        longest = [
            (each.case.kernel, each.timing) for each in suites["graphs"] if each.case.problem["chain"] == max(chains)
        ]
        times = (f"{kernel} {1e3 * timing.median_ms / max(chains):.3g}" for kernel, timing in longest if timing)
        yield "graphs", f"µs for each of {max(chains)} products: {', '.join(times)}"
