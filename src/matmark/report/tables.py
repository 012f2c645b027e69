"""The tidy tables: one row for each case, all runs together."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from matmark.records.case import parameters_label
from matmark.records.precision import MODES, precision_rank
from matmark.records.record import PUBLISHED_RUN, Record
from matmark.report.columns import columns_of, count_columns_of
from matmark.report.cusp_log import kernel_rank
from matmark.report.markup import spreadsheet_text
from matmark.report.payoff import payoffs
from matmark.report.peaks import Peaks, least_bytes
from matmark.suites.catalog import SUITES, is_peer
from matmark.suites.gemm.declaration import beta_of


def _row(record: Record) -> dict[str, object]:
    case, timing, conditions = record.case, record.timing, record.conditions
    rates = {
        "gflops": record.gflops,
        "warm_gflops": record.rate("flops", warm=True),
        "gbps": record.rate("bytes"),
        "moved_gbps": record.rate("moved_bytes"),
    }
    row: dict[str, object] = {
        **rates,
        **record.facts,  # a published row carries its rates as they were printed
        **case.problem,
        "run": record.run,
        "device": record.device,
        "model": record.card.model,
        "backend": case.backend,
        "kernel": case.kernel,
        "precision": case.precision,
        "status": record.status,
        "reason": record.reason,
        "card": record.card.id,
        "host": record.card.host,
        "pci": record.card.pci,
        "driver": record.driver,
        "library_settings": record.library_settings,
        "source_hash": case.source_hash,
        "date": f"{record.date:%Y-%m-%dT%H:%M:%S%z}" if record.date else None,
        "parameters": parameters_label(case.parameters),
        "parameters_from": case.parameters_from,
        "plugin": case.plugin,
    }
    if case.shape:
        row |= {"transposes": case.transposes, "operands": case.operands}
    if "gflops" in record.facts:
        row["warm_gflops"] = record.facts["gflops"]
    if timing:
        row |= {"time_ms": timing.median_ms, "time_low_ms": timing.low_ms, "time_high_ms": timing.high_ms}
        row |= {"warm_ms": timing.warm_ms, "samples": len(timing.samples_ms) or None}
    if conditions:
        row |= {"throttling": ", ".join(conditions.throttling), "other_processes": conditions.other_processes}
    return row


def natural_order(record: Record) -> tuple[object, ...]:
    case, mode = record.case, record.case.problem.get("mode")
    return (
        (record.run != PUBLISHED_RUN, record.run, record.device),
        (str(case.problem.get("matrix", "")), str(case.problem.get("sha256", ""))),
        (precision_rank(case.precision), MODES.index(mode) if mode in MODES else len(MODES)),
        (math.prod(case.shape or ()), case.shape or (), case.operands != "report", case.operands, case.transposes),
        tuple(int(case.problem.get(name, 0)) for name in ("method", "batch", "chain")),
        (is_peer(case.kernel), int(case.problem.get("passes", 0))) if case.suite == "batched" else (),
        (kernel_rank(case.kernel), case.backend),
    )


def table(records: Sequence[Record], suite: str) -> pd.DataFrame:
    chosen = sorted((record for record in records if record.case.suite == suite), key=natural_order)
    rows = [_row(record) for record in chosen]
    if suite == "spmv":
        for row, products in zip(rows, payoffs(chosen), strict=True):
            row["pays_off_after"] = products
    elif suite == "gemm":
        peaks = Peaks(records)
        for row, record in zip(rows, chosen, strict=True):
            gbps = record.timing and not record.is_printed and least_bytes(record.case) / record.timing.median_ms / 1e6
            row |= {"beta": beta_of(record.case.operands), "gbps": gbps or None, "peak_share": peaks.share(record)}
    frame = pd.DataFrame(rows, columns=columns_of(suite))
    return frame.astype(dict.fromkeys(count_columns_of(suite), "Int64"))


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    words = {}
    for name in frame.select_dtypes(exclude="number"):
        if any(spreadsheet_text(value) is not value for value in frame[name].unique()):
            words[str(name)] = frame[name].map(spreadsheet_text)
    frame.assign(**words).to_csv(path, index=False, float_format="%.9g", lineterminator="\n")
    return path


def write_tables(records: Sequence[Record], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    return [write_csv(table(records, suite), folder / f"{suite}.csv") for suite in SUITES]
