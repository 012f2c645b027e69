"""Each published row beside one device's measurement of the same case."""

from collections.abc import Hashable, Sequence

import pandas as pd

from matmark.records.case import size_label
from matmark.records.record import Record
from matmark.report.identity import printed_key
from matmark.report.mixtures import mixtures
from matmark.report.paper.table import PaperTable
from matmark.report.tables import natural_order, table
from matmark.report.words import significant

_STAND_IN = "generated:fem"
_WARM = "Rates are GFLOP/s of launches queued back to back, as the published ones were measured."


def _rate(record: Record | None) -> float | None:
    return (
        float(record.facts.get("gflops") or record.rate("flops", warm=True) or 0) if record and record.timing else None
    )


def _cell(record: Record | None) -> str:
    rate = _rate(record)
    if record is None or rate is None:
        return record.status if record else "not measured"
    return f"{rate:,g}" if record.is_printed else significant(rate) + " (NumPy)" * (record.case.kernel == "numpy")


def _key(record: Record) -> Hashable:
    """Without CUDA, NumPy takes cuBLAS's place."""
    case = record.case
    return (case.precision, case.problem["mode"], case.shape) if case.suite == "gemm" else printed_key(record)


def _identity(record: Record) -> dict[str, str]:
    case = record.case
    if case.suite == "gemm":
        return {"precision": case.precision, "mode": str(case.problem["mode"]), "size": size_label(*case.shape or ())}
    return {"card": record.card.model, "kernel": case.kernel}


def published_table(
    published: Sequence[Record], records: Sequence[Record], suite: str, series: str
) -> PaperTable | None:
    """`records` are one device's. Of a case that ran twice, one with a time counts, and then one through CUDA."""
    own = sorted(
        (each for each in records if each.case.suite == suite),
        key=lambda each: (bool(each.timing), each.case.backend == "cuda"),
    )
    rows = sorted((each for each in published if each.case.suite == suite), key=natural_order)
    if not (own and rows):
        return None
    same = {_key(each): each for each in own}
    stand_ins = {
        (each.case.kernel, each.case.precision): each for each in own if each.case.problem.get("matrix") == _STAND_IN
    }
    found = [(row, same.get(_key(row)), stand_ins.get((row.case.kernel, row.case.precision))) for row in rows]
    has_stand_in = any(stand_in for _, _, stand_in in found)
    cells, data = [], []
    for row, ours, stand_in in found:
        ratio = rate / (_rate(row) or 1) if row.timing and (rate := _rate(ours)) else None
        cells.append(
            [
                *_identity(row).values(),
                _cell(row),
                _cell(ours),
                f"{significant(ratio)}×" if ratio else "",
                *[_cell(stand_in)] * has_stand_in,
            ]
        )
        parts = {"published": row, "device": ours, **({"stand_in": stand_in} if has_stand_in else {})}
        fields: dict[str, object] = {**_identity(row), "ratio": ratio}
        for name, each in parts.items():
            fields |= {f"{name}_gflops": _rate(each), f"{name}_status": each.status if each else "not measured"}
        data.append(fields)
    header = [
        *(name.capitalize() for name in _identity(rows[0])),
        "Published",
        "This device",
        "Ratio",
        *["Stand-in"] * has_stand_in,
    ]
    subject = (
        f"GEMM on the {rows[0].card.model}"
        if suite == "gemm"
        else f"SpMV on {rows[0].case.problem['matrix']} in {rows[0].case.precision}"
    )
    notes = [
        _WARM,
        *[f"The stand-in is this device on {_STAND_IN}, which is another matrix of like size."] * has_stand_in,
    ]
    shown = list({id(each): each for _, *pair in found for each in pair if each}.values())
    notes += mixtures(table(shown, suite).assign(series=series))
    title = f"{subject} as published, beside {series}"
    return PaperTable(
        own[0].run, own[0].device, f"published-{suite}", title, [header, *cells], notes, pd.DataFrame(data)
    )
