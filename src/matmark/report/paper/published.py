"""Each published row beside one device's measurement of the same case."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pandas as pd

from matmark.records.case import size_label
from matmark.records.rates import significant
from matmark.records.record import Record
from matmark.report.arithmetic import other_arithmetic
from matmark.report.identity import printed_key
from matmark.report.mixtures import mixtures
from matmark.report.paper.table import PaperTable
from matmark.report.series import Series
from matmark.report.tables import natural_order, table
from matmark.report.words import short_model

_STAND_IN = "generated:fem"
_WARM = "Rates are GFLOP/s of launches queued back to back, as the published ones were measured."


def _rate(record: Record | None) -> float | None:
    return (
        float(record.facts.get("gflops") or record.rate("flops", warm=True) or 0) if record and record.timing else None
    )


def _cell(record: Record | None) -> str:
    rate = _rate(record)
    if record is None or rate is None:
        return record.status if record else "–"
    return f"{rate:,g}" if record.is_printed else significant(rate)


def _key(record: Record) -> Hashable:
    """Without CUDA, NumPy takes cuBLAS's place."""
    case = record.case
    return (case.precision, case.problem["mode"], case.shape) if case.suite == "gemm" else printed_key(record)


def _identity(record: Record) -> dict[str, str]:
    case = record.case
    if case.suite == "gemm":
        return {"precision": case.precision, "mode": str(case.problem["mode"]), "size": size_label(*case.shape or ())}
    return {"card": short_model(record.card.model), "kernel": case.kernel}


@dataclass(frozen=True)
class _Line:
    published: Record
    device: Record | None
    stand_in: Record | None

    @property
    def ratio(self) -> float | None:
        ours, theirs = _rate(self.device), _rate(self.published)
        return ours / theirs if ours and theirs else None

    @property
    def other_arithmetic(self) -> str:
        return other_arithmetic(self.device) if self.device else ""

    def cells(self, has_stand_in: bool) -> list[str]:
        ratio = f"{significant(self.ratio)}×{'†' * bool(self.other_arithmetic)}" if self.ratio else ""
        rates = _cell(self.published), _cell(self.device), ratio, *[_cell(self.stand_in)] * has_stand_in
        return [*_identity(self.published).values(), *rates]

    def fields(self, has_stand_in: bool) -> dict[str, object]:
        fields: dict[str, object] = {**_identity(self.published), "ratio": self.ratio}
        for name in ("published", "device", *["stand_in"] * has_stand_in):
            record = getattr(self, name)
            fields |= {f"{name}_gflops": _rate(record), f"{name}_status": record.status if record else "not measured"}
        if self.published.case.suite == "gemm":
            fields["device_arithmetic"] = self.device and self.device.facts.get("arithmetic")
        return fields


def _lines(published: Sequence[Record], own: Sequence[Record]) -> list[_Line]:
    """Of a case that ran twice, one with a time counts, and then one through CUDA."""
    own = sorted(own, key=lambda each: (bool(each.timing), each.case.backend == "cuda"))
    same = {_key(each): each for each in own}
    like = {
        (each.case.kernel, each.case.precision): each for each in own if each.case.problem.get("matrix") == _STAND_IN
    }
    rows = sorted(published, key=natural_order)
    return [_Line(row, same.get(_key(row)), like.get((row.case.kernel, row.case.precision))) for row in rows]


def published_table(
    published: Sequence[Record], records: Sequence[Record], suite: str, series: Series
) -> PaperTable | None:
    """`records` are one device's."""
    lines = _lines(*([each for each in side if each.case.suite == suite] for side in (published, records)))
    if not (shown := [each for line in lines for each in (line.device, line.stand_in) if each]):
        return None
    first, has_stand_in = lines[0].published, any(line.stand_in for line in lines)
    notes = [_WARM, *["A dash was not measured."] * (not all(line.device for line in lines))]
    notes += [f"The stand-in is this device on {_STAND_IN}, which is another matrix of like size."] * has_stand_in
    notes += ["This device's rates are NumPy's."] * any(each.case.kernel == "numpy" for each in shown)
    if others := sorted({line.other_arithmetic for line in lines} - {""}):
        notes.append(f"† This device ran {' or '.join(others)}, and not what the mode names.")
    notes += mixtures(table(shown, suite).assign(series=series.name))
    header = [*map(str.capitalize, _identity(first)), "Publ.", "Device", "Ratio", *["Stand-in"] * has_stand_in]
    subject = (
        f"GEMM on the {first.card.model}"
        if suite == "gemm"
        else f"SpMV on {first.case.problem['matrix']} in {first.case.precision}"
    )
    title, cells = (
        f"{subject} as published, beside {series.name}",
        [header, *(line.cells(has_stand_in) for line in lines)],
    )
    data = pd.DataFrame([line.fields(has_stand_in) for line in lines])
    return PaperTable(series.run, series.device, f"published-{suite}", title, cells, notes, data)
