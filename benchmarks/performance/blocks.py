"""Works out the generated parts of the README and the manual. Each function returns one block's Markdown."""

import math
import textwrap
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from run import Run, square
from scipy.stats import gmean

from matmark.records.precision import PLAIN_PRECISIONS, PRECISIONS
from matmark.records.rates import significant
from matmark.report.series import RunDevice
from matmark.report.words import short_model
from matmark.reproductions.ratios import headline_ratios
from matmark.suites.gemm.layers.costs import Costs
from matmark.suites.gemm.layers.lines import layer_lines
from matmark.suites.gemm.what_ran import named_arithmetic_of
from matmark.verdicts import wording
from matmark.verdicts.changes import BRIEF_MS, THRESHOLD_PERCENT, Change
from matmark.verdicts.runs import compare

_XGEMM_SIZES = {512: "512", 1024: "1024", 2048: "2048", 4000: "4000×4001×4003", 4096: "4096"}  # by M
_XGEMM_KERNELS = {
    "xgemm": "`xgemm`",
    "xgemm_mma": "`xgemm_mma`",
    "cublas": "cuBLAS",
    "cublaslt": "cuBLASLt",
    "clblast_tuned": "CLBlast, tuned",
    "clblast": "CLBlast, stock",
}
_LADDER = ("tiled", "naive", "cublas_pedantic", "cublas", "mma")
_EMULATIONS = (("emulated_double", "double"), ("cublas_emulated", "double"), ("emulated_single", "single"))
_NARROW_MODES = (("bf16", "NORMAL"), ("fp8", "NORMAL"), ("fp8", "FAST_ACCUM"), ("int8", "NORMAL"))
_VECTORS = (8, 32, 128)


def blocks(h100: Run, repeat: Run, h200: Run) -> dict[str, str]:
    """Returns every block, by its name."""
    return {
        "cards": _cards([h100, repeat, h200]),
        "ratios": _ratios(h100),
        "limits": _limits(h100, h200),
        "repeatability": _repeatability(h100, repeat),
        "comparison": _comparison(h100, repeat),
        "gemm": _gemm(h100),
        "narrow": _narrow(h100),
        "model": _model(h100, h200),
        "layers": _layers(h100),
        "emulated": _emulated(h100),
        "tuned": _tuned(h100),
        "xgemm": _xgemm(h100),
        "samples": "\n\n".join([_tensor(h100), _batched(h100), _graphs(h100)]),
        "spmv": _spmv(h100),
        "means": _means(h100),
        "spmm": _spmm(h100),
        "headlines": _headlines(h100),
    }


def timed_changes(base: Run, new: Run) -> list[Change]:
    """Returns the change of each case that has a time in both runs."""
    (card,) = compare(base.side, new.side, THRESHOLD_PERCENT).cards
    return [change for change in card.changes if change.percents]


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else significant(value)


def _table(header: Sequence[object], rows: Iterable[Iterable[object]], words: int = 1) -> str:
    """Returns a Markdown table whose first `words` columns are aligned left. Its cells may hold Markdown."""
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in (header, *rows)]
    lines.insert(1, "|" + "---|" * words + "--:|" * (len(header) - words))
    return "\n".join(lines)


def _cards(runs: list[Run]) -> str:
    rows = []
    for run in runs:
        first = next(record for record in run.records if record.case.backend == "cuda")
        libraries = {str(record.facts.get("library")) for record in run.records}
        nvidias = sorted(library for library in libraries if library.startswith("cu"))
        rows.append([f"`{run.name}`", first.card.model, first.driver, ", ".join(nvidias), f"{first.date:%Y-%m-%d}"])
    return _table(["Run", "Card", "Driver", "Peers", "Date"], rows, words=5)


def _ratios(run: Run) -> str:
    ratios, _ = headline_ratios(run.view)
    rows = [[ratio.card, ratio.case, ratio.times] for ratio in ratios]
    return _table(["Old card", "Case", "H100 over old card"], rows, words=2)


def _limits(h100: Run, h200: Run) -> str:
    rows = []
    for kernel in ("copy", "read"):
        rates = [run.value("gbps", "limits", kernel) for run in (h100, h200)]
        rows.append([f"`{kernel}`, GB/s", *rates])
    for kernel, precisions in (("fma", PLAIN_PRECISIONS), ("tensor_peak", PRECISIONS)):
        for precision in precisions:
            rates = [run.tflops("limits", kernel, precision=precision) for run in (h100, h200)]
            rows.append([f"`{kernel}` in {precision}, TFLOP/s", *rates])
    return _table(["", "H100", "H200"], rows)


def _gemm(run: Run) -> str:
    rows = []
    for row in run.rows("gemm", m=4096, operands="report", status="ok").dropna(subset="arithmetic").itertuples():
        name = f"{row.precision} {row.mode}" if row.mode else f"`{row.kernel}`"
        ran = row.arithmetic
        if row.mode and ran != named_arithmetic_of(row.precision, row.mode):
            ran = f"**{ran}**"
        sustained = [row.sustained_gflops / 1e3, f"{row.sustained_clock_mhz:,}", row.sustained_power_w]
        rows.append([name, ran, row.gflops / 1e3, f"{row.total_error:.1e}", *sustained, row.gflop_per_joule])
    return _table(["", "Ran", "TFLOP/s", "`total_error`", "Sustained TFLOP/s", "MHz", "W", "GFLOP/J"], rows, words=2)


def _narrow(run: Run) -> str:
    rows = []
    for precision, mode in _NARROW_MODES:
        case = {"kernel": "cublaslt", "precision": precision, "mode": mode}
        case["transposes"] = PRECISIONS[precision].transposes
        small = run.rows("gemm", **case, **square(4096)).iloc[0]
        large = run.rows("gemm", **case, **square(8192)).iloc[0]
        rates = [small.gflops / 1e3, large.gflops / 1e3, small.sustained_gflops / 1e3]
        error = f"{small.total_error:.1e}" if small.total_error else 0
        bits = [str(count) for count in (small.accumulator_bits, small.promoted_bits) if pd.notna(count)]
        rows.append([f"{precision} {mode}", *rates, f"{small.peak_share:.0%}", error, " / ".join(bits) or "exact"])
    return _table(["cuBLASLt, TFLOP/s", "4096", "8192", "Sustained", "Of the peak", "`total_error`", "Bits kept"], rows)


def _model(h100: Run, h200: Run) -> str:
    rows = []
    for card, run in (("H100", h100), ("H200", h200)):
        totals = run.layers.pivot_table(index="precision", columns="tokens", values="total_ms", aggfunc="first")
        for precision in totals.index:
            rows.append([card, precision, *totals.loc[precision]])
    return _table(["ms, at so many tokens", "", *totals.columns], rows, words=2)


def _layers(run: Run) -> str:
    """Returns the summary's lines on the manual's model, and some of the table's rows at 16 tokens."""
    (device,) = run.passes
    card = run.records[0].card
    lines = layer_lines(Costs(run.records, run.passes), RunDevice(*device), lambda _: short_model(card.model))
    terminal = "\n".join(f"      {line.topic.name:<12}{line.text}" for line in lines)

    columns = ["layer", "count", "m", "n", "k", "time_ms", "share", "peak_share", "limited_by"]
    rows = run.layers.query("tokens == 16 and precision == 'bf16'")
    return f"{terminal}\n\n{_table([f'`{name}`' for name in columns], rows[columns].itertuples(index=False))}"


def _emulated(run: Run) -> str:
    rows = []
    for kernel, precision in _EMULATIONS:
        for side in (2048, 4096, 8192):
            problem = {"precision": precision, "m": side, "operands": "report"}
            own = run.rows("gemm", kernel=kernel, **problem).iloc[0]
            native = run.rows("gemm", kernel="cublas", mode="NORMAL", **problem).iloc[0]
            rates = [own.gflops / 1e3, f"{own.gflops / native.gflops:.2f}×"]
            errors = [f"{own.rel_error:.1e}", f"{native.rel_error:.1e}"]
            workspace = "" if pd.isna(own.workspace_bytes) else own.workspace_bytes / 2**20
            rows.append([f"`{kernel}`", own.algorithm, side, *rates, *errors, workspace])
    header = ["", "Ran", "Size", "TFLOP/s", "Over cuBLAS", "Error", "cuBLAS's error", "Workspace, MiB"]
    return _table(header, rows, words=2)


def _tuned_beside_peers(run: Run, suite: str, precision: str, side: int) -> tuple[float, float]:
    """Returns the TFLOP/s of `tuned`, and of the faster library."""
    problem = {"precision": precision, **square(side)}
    if suite == "gemm":
        problem |= {"transposes": "NN", "operands": "normal"}
    peers = [run.tflops(suite, kernel, **problem) for kernel in ("cublas", "cublaslt")]
    return run.tflops(suite, "tuned", **problem), max(peers)


def _tuned(run: Run) -> str:
    rows = []
    for suite, sides in (("tensor", [4096]), ("gemm", [2048, 4096, 8192])):
        for precision in ("half", "bf16"):
            result = "single" if suite == "tensor" else precision
            for side in sides:
                ours, peer = _tuned_beside_peers(run, suite, precision, side)
                rows.append([f"`{suite}`", precision, result, side, ours, peer, f"{ours / peer:.3f}×"])
    return _table(["Suite", "A and B", "C", "Size", "`tuned`, TFLOP/s", "The faster library", "Ratio"], rows, words=3)


def _xgemm(run: Run) -> str:
    rows = []
    for precision in ("single", "double", "half"):
        for kernel, name in _XGEMM_KERNELS.items():
            rates = [run.tflops("xgemm", kernel, precision=precision, m=m) for m in _XGEMM_SIZES]
            if not np.isnan(rates).all():
                rows.append([precision, name, *rates])
    return _table(["TFLOP/s", "", *_XGEMM_SIZES.values()], rows, words=2)


def _tensor(run: Run) -> str:
    rows = run.rows("tensor", precision="half")
    rows = rows[rows["kernel"].isin(_LADDER)]
    kernels = [f"`{kernel}`" for kernel in rows["kernel"]]
    return _table(["`tensor`, 4096", *kernels], [["TFLOP/s", *rows["gflops"] / 1e3]])


def _batched(run: Run) -> str:
    rows = run.rows("batched", batch=2**20)
    kernels = [f"{row.passes} passes" if row.passes > 1 else f"`{row.kernel}`" for row in rows.itertuples()]
    columns = {"ms": "time_ms", "GB/s": "gbps", "With the read-back, ms": "with_readback_ms"}
    return _table(["`batched`, 2²⁰ products", *kernels], [[name, *rows[column]] for name, column in columns.items()])


def _graphs(run: Run) -> str:
    times_us = 1e3 * run.rows("graphs").pivot(index="kernel", columns="chain", values="time_ms")
    rows = [[f"`{kernel}`", *times_us.loc[kernel]] for kernel in ("launches", "captured", "built")]
    return _table(["`graphs`, µs for a chain of", *times_us.columns], rows)


def _spmv(run: Run) -> str:
    rows = []
    for row in pd.concat([run.spmv("large"), run.spmv("generated")]).itertuples():
        words = [f"`{row.Index}`", row.layout.partition(";")[0], row.format.removeprefix("cusparse_")]
        times = [row.auto, row.csr, row.best]
        ratios = [f"{row.over_csr:.2f}", f"{row.over_best:.2f}"]
        payoff = "never" if pd.isna(row.pays_off_after) else f"{row.pays_off_after:,}"
        rows.append([*words, row.entries / 1e6, *times, *ratios, row.setup_ms, payoff])
    header = ["Matrix", "`auto` chose", "cuSPARSE's best", "Entries, M", "`auto`, µs", "CSR, µs", "Best, µs"]
    header += ["Over CSR", "Over best", "Set-up, ms", "Pays after"]
    return _table(header, rows, words=3)


def _means(run: Run) -> str:
    rows = []
    for kind, name in (("large", "Eleven large real matrices"), ("small", "Sixteen small ones")):
        own = run.spmv(kind)
        ratios = [gmean(own["over_best"]), own["over_best"].min(), gmean(own["over_csr"])]
        products = own["pays_off_after"].astype(float).fillna(math.inf).median()
        rows.append([name, *(f"{ratio:.2f}×" for ratio in ratios), products])
    return _table(["`auto` on", "Over the best format", "At worst", "Over the best CSR", "Pays after"], rows)


def _spmm(run: Run) -> str:
    rows = []
    for precision in ("double", "single"):
        for vectors in _VECTORS:
            own = run.spmm(precision, vectors)
            ratios = [f"{gmean(own['over_best']):.2f}×", f"{own['over_best'].min():.2f}×"]
            shares = own["bandwidth_share"]
            spread = f"{shares.median():.0%} ({shares.min():.0%} to {shares.max():.0%})"
            rows.append([precision, vectors, *ratios, spread])
    return _table(["`auto` in", "Vectors", "Over the best algorithm", "At worst", "Median `bandwidth_share`"], rows)


def _repeatability(base: Run, new: Run) -> str:
    long = []
    brief = []
    on_host = []
    for change in timed_changes(base, new):
        if change.base.timing.clock == "host":
            on_host.append(change)
        elif change.times_ms.base > BRIEF_MS:
            long.append(change)
        else:
            brief.append(change)
    kinds = {
        "On the device's clock, over 40 µs": long,
        "On the device's clock, shorter": brief,
        "On the host's clock": on_host,
    }
    rows = []
    for name, own in kinds.items():
        percents = np.abs([change.percents.change for change in own])
        spread = [f"{np.mean(percents <= 2):.1%}", f"{np.median(percents):.2f}%", f"{percents.max():.1f}%"]
        flagged = sum(change.verdict != "unchanged" for change in own)
        rows.append([name, len(own), *spread, flagged])
    return _table(["", "Cases", "Within 2%", "Median difference", "Largest", "Flagged by `matmark compare`"], rows)


def _comparison(base: Run, new: Run) -> str:
    output = wording.as_text(compare(base.side, new.side, THRESHOLD_PERCENT), False)
    return textwrap.indent(f"$ ./run matmark compare {base.name} {new.name}\n{output}", "    ").rstrip()


def _xgemm_beside_cublas(run: Run, kernel: str, precision: str) -> tuple[float, float]:
    """Returns a kernel's TFLOP/s at size 4096, and that of the faster of cuBLAS and cuBLASLt."""
    peers = [run.tflops("xgemm", peer, precision=precision, m=4096) for peer in ("cublas", "cublaslt")]
    return run.tflops("xgemm", kernel, precision=precision, m=4096), max(peers)


def _xgemm_headline(run: Run, precision: str) -> str:
    own, cublas = _xgemm_beside_cublas(run, "xgemm", precision)
    clblast = run.tflops("xgemm", "clblast_tuned", precision=precision, m=4096)
    return f"{own:.1f} TFLOP/s: {own / cublas:.2f}× cuBLAS, and {own / clblast:.2f}× tuned CLBlast"


def _xgemm_mma_headline(run: Run) -> str:
    results = []
    for precision in ("double", "half"):
        own, cublas = _xgemm_beside_cublas(run, "xgemm_mma", precision)
        results.append(f"{significant(own)} TFLOP/s in {precision}: {own / cublas:.2f}× cuBLAS")
    return "; ".join(results)


def _emulation_headline(run: Run, precision: str) -> str:
    own = run.tflops("gemm", f"emulated_{precision}", m=8192)
    native = run.tflops("gemm", "cublas", precision=precision, mode="NORMAL", m=8192)
    return f"{significant(own)} TFLOP/s: {own / native:.2f}× cuBLAS, and more accurate"


def _spmv_headline(run: Run) -> str:
    rows = run.spmv("large")
    means = f"{gmean(rows['over_best']):.2f}× cuSPARSE's best format, and {gmean(rows['over_csr']):.2f}× its best CSR"
    return f"{means} (geometric means); at worst {rows['over_best'].min():.2f}×, on `{rows['over_best'].idxmin()}`"


def _spmm_headline(run: Run) -> str:
    means = [f"{gmean(run.spmm('double', vectors)['over_best']):.2f}× with {vectors}" for vectors in _VECTORS]
    return f"Over cuSPARSE's best algorithm, {', '.join(means)} vectors"


def _headlines(run: Run) -> str:
    tuned, peer = _tuned_beside_peers(run, "tensor", "bf16", 4096)
    rows = {
        "SpMV in double, on eleven real matrices": _spmv_headline(run),
        "SpMM in double, on the same": _spmm_headline(run),
        "Double GEMM from INT8 tensor cores, size 8192": _emulation_headline(run, "double"),
        "Single GEMM from FP16 tensor cores, size 8192": _emulation_headline(run, "single"),
        "bf16 GEMM into floats, size 4096": f"{tuned:.0f} TFLOP/s: {tuned / peer:.2f}× cuBLAS or cuBLASLt",
        "OpenCL GEMM in single, size 4096": _xgemm_headline(run, "single"),
        "OpenCL GEMM in double, without tensor cores": _xgemm_headline(run, "double"),
        "OpenCL GEMM on tensor cores, size 4096": _xgemm_mma_headline(run),
    }
    return _table(["Our kernel for", "Reaches"], rows.items(), words=2)
