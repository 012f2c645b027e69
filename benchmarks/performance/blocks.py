"""The generated parts of docs/performance.md and README.md, by name."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from run import Run
from scipy.stats import gmean
from targets import targets

from matmark.records.precision import PLAIN_PRECISIONS
from matmark.records.rates import significant
from matmark.report.arithmetic import named_arithmetic_of
from matmark.report.comparison.changes import BRIEF_MS, Change
from matmark.report.comparison.runs import compare
from matmark.report.published import headline_ratios

_SIZES = {512: "512", 1024: "1024", 2048: "2048", 4000: "4000×4001×4003", 4096: "4096"}
_KERNELS = {"xgemm": "`xgemm`", "cublas": "cuBLAS", "clblast_tuned": "CLBlast, tuned", "clblast": "CLBlast, stock"}


def _table(header: Iterable[object], rows: Iterable[Iterable[object]], words: int = 1) -> str:
    """The first `words` columns are aligned left."""

    def cell(value: object) -> str:
        return ("" if math.isnan(value) else significant(value)) if isinstance(value, float) else str(value)

    first, *lines = ("| " + " | ".join(map(cell, row)) + " |" for row in (header, *rows))
    return "\n".join([first, "|" + "---|" * words + "--:|" * (first.count(" | ") + 1 - words), *lines])


def _cards(runs: dict[str, Run]) -> str:
    rows = []
    for name, run in runs.items():
        first = next(each for each in run.records if each.case.backend == "cuda")
        libraries = sorted({str(each.facts["library"]) for each in run.records if "library" in each.facts})
        rows.append([f"`{name}`", first.card.model, first.driver, ", ".join(libraries), f"{first.date:%Y-%m-%d}"])
    return _table(["Run", "Card", "Driver", "Peers", "Date"], rows, 5)


def _targets(h100: Run, h200: Run) -> str:
    pairs = zip(targets(h100), targets(h200), strict=True)
    rows = ([one.what, one.command, one.wanted, one.measured, one.beside, other.measured] for one, other in pairs)
    return _table(["", "Command", "Target", "H100", "Ours / the peer's", "H200"], rows)


def _limits(**runs: Run) -> str:
    rows = (
        [
            card,
            *(run.value("gbps", "limits", each) for each in ("copy", "read")),
            *(run.tflops("limits", "fma", precision=each) for each in PLAIN_PRECISIONS),
        ]
        for card, run in runs.items()
    )
    return _table(["", "Copy, GB/s", "Read, GB/s", *(f"FMA {each}, TFLOP/s" for each in PLAIN_PRECISIONS)], rows)


def _gemm(run: Run) -> str:
    rows = []
    for row in run.rows("gemm", m=4096).itertuples():
        is_other = row.mode and row.arithmetic != named_arithmetic_of(row.precision, row.mode)
        name = f"{row.precision} {row.mode}" if row.mode else f"`{row.kernel}`"
        sustained = (
            row.sustained_gflops / 1e3,
            f"{row.sustained_clock_mhz:,}",
            row.sustained_power_w,
            row.gflop_per_joule,
        )
        rows.append(
            [
                name,
                f"**{row.arithmetic}**" if is_other else row.arithmetic,
                row.gflops / 1e3,
                f"{row.rel_error:.1e}",
                *sustained,
                row.sustained_throttling,
            ]
        )
    return _table(["", "Ran", "TFLOP/s", "Error", "Sustained TFLOP/s", "MHz", "W", "GFLOP/J", "Throttled"], rows, 2)


def _xgemm(run: Run) -> str:
    rows = [
        [precision, name, *rates]
        for precision in ("single", "double", "half")
        for kernel, name in _KERNELS.items()
        if not np.isnan(rates := [run.tflops("xgemm", kernel, precision=precision, m=size) for size in _SIZES]).all()
    ]
    return _table(["TFLOP/s", "", *_SIZES.values()], rows, 2)


def _samples(run: Run) -> str:
    tensor, batched = run.rows("tensor"), run.rows("batched", batch=2**20)
    passes = [f"{row.passes} passes" if row.passes > 1 else f"`{row.kernel}`" for row in batched.itertuples()]
    columns = {"ms": "time_ms", "GB/s": "gbps", "With the read-back, ms": "with_readback_ms"}
    chains = 1e3 * run.rows("graphs").pivot(index="kernel", columns="chain", values="time_ms").iloc[::-1]
    tables = (
        _table(["`tensor`, 4096", *(f"`{each}`" for each in tensor["kernel"])], [["TFLOP/s", *tensor["gflops"] / 1e3]]),
        _table(["`batched`, 2²⁰ products", *passes], ([name, *batched[column]] for name, column in columns.items())),
        _table(
            ["`graphs`, µs for a chain of", *chains.columns], ([f"`{name}`", *row] for name, row in chains.iterrows())
        ),
    )
    return "\n\n".join(tables)


def _spmv(run: Run) -> str:
    times = "Entries, M", "`auto`, µs", "CSR, µs", "Best, µs"
    header = "Matrix", "`auto` chose", "cuSPARSE's best", *times, "Over CSR", "Over best", "Set-up, ms", "Pays after"
    rows = (
        [
            *(f"`{row.Index}`", row.layout.partition(";")[0], row.format.removeprefix("cusparse_")),
            *(row.entries / 1e6, row.auto, row.csr, row.best, f"{row.over_csr:.2f}", f"{row.over_best:.2f}"),
            *(row.setup_ms, "never" if pd.isna(row.pays_off_after) else f"{row.pays_off_after:,}"),
        ]
        for kind in ("large", "generated")
        for row in run.spmv(kind).itertuples()
    )
    return _table(header, rows, 3)


def timed_changes(one: Run, other: Run) -> list[Change]:
    (card,) = compare(one.side, other.side, 3).cards
    return [each for each in card.changes if each.percents]


def _repeatability(one: Run, other: Run) -> str:
    changes = timed_changes(one, other)
    long = [each for each in changes if each.times_ms[0] > BRIEF_MS]
    kinds = {
        "Over 40 µs": long,
        "of which on the host's clock": [each for each in long if each.base.timing.clock == "host"],
        "Under 40 µs": [each for each in changes if each not in long],
    }
    rows = []
    for name, own in kinds.items():
        sizes = np.abs([each.percents[1] for each in own])
        flagged = sum(each.verdict != "unchanged" for each in own)
        rows.append(
            [name, len(own), f"{np.mean(sizes <= 2):.1%}", f"{np.median(sizes):.2f}%", f"{sizes.max():.1f}%", flagged]
        )
    return _table(["", "Cases", "Within 2%", "Median difference", "Largest", "Flagged by `matmark compare`"], rows)


def _headlines(run: Run) -> str:
    def xgemm(precision: str) -> str:
        own, vendor, clblast = (
            run.tflops("xgemm", each, precision=precision, m=4096) for each in ("xgemm", "cublas", "clblast_tuned")
        )
        return f"{own:.1f} TFLOP/s: {own / vendor:.2f}× cuBLAS, and {own / clblast:.2f}× tuned CLBlast"

    spmv, (tuned, cublas) = run.spmv("large"), (run.tflops("tensor", each) for each in ("tuned", "cublas"))
    split, normal = (
        run.tflops("gemm", "split_fp16", m=4096),
        run.tflops("gemm", "cublas", precision="single", mode="NORMAL", m=4096),
    )
    accuracy = f"at an error of {run.value('rel_error', 'gemm', 'split_fp16', m=4096):.1e}"
    fused, peer = (run.value("gbps", "batched", each, batch=2**20) for each in ("fused", "cublas"))
    copy = run.value("gbps", "limits", "copy")
    means = f"{gmean(spmv['over_best']):.2f}× cuSPARSE's best format, and {gmean(spmv['over_csr']):.2f}× its best CSR"
    worst = f"{spmv['over_best'].min():.2f}×, on `{spmv['over_best'].idxmin()}`"
    rows = {
        "SpMV `auto`, double, eleven real matrices": f"{means} (geometric means); at worst {worst}",
        "OpenCL `xgemm`, single 4096": xgemm("single"),
        "OpenCL `xgemm`, double 4096, without tensor cores": xgemm("double"),
        "Tensor cores, `tuned`, 4096": f"{tuned:.0f} TFLOP/s: {tuned / cublas:.2f}× cuBLAS",
        "Single as three FP16 products, 4096": f"{split:.0f} TFLOP/s: {split / normal:.2f}× cuBLAS, {accuracy}",
        "2²⁰ products of 8×8, `fused`": f"{fused / copy:.0%} of the copy bandwidth, and {fused / peer:.1f}× cuBLAS",
    }
    return _table(["Kernel", "Result"], rows.items(), 2)


def blocks(runs: dict[str, Run]) -> dict[str, str]:
    h100, repeat, h200 = runs.values()
    ratios, _ = headline_ratios(h100.view)
    of_the_reference = {"gemm": _gemm, "xgemm": _xgemm, "samples": _samples, "spmv": _spmv, "headlines": _headlines}
    return {
        "cards": _cards(runs),
        "ratios": _table(
            ["Old card", "Case", "H100 over old card"],
            ((each["card"], each["case"], each["times"]) for each in ratios),
            2,
        ),
        "targets": _targets(h100, h200),
        "limits": _limits(H100=h100, H200=h200),
        "repeatability": _repeatability(h100, repeat),
        **{name: write(h100) for name, write in of_the_reference.items()},
    }
