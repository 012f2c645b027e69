"""The tables and their columns. Programs depend on these names: add, but never rename or remove."""

SUITE_COLUMNS = {
    "limits": ["gbps"],
    "gemm": [
        "mode",
        "m",
        "n",
        "k",
        "mse",
        "mse_printed",
        "arithmetic",
        "sustained_gflops",
        "sustained_clock_mhz",
        "sustained_power_w",
        "gflop_per_joule",
        "sustained_throttling",
    ],
    "tensor": ["m", "n", "k", "method"],
    "batched": ["batch", "passes", "gbps", "with_readback_ms"],
    "graphs": ["chain", "nodes"],
    "xgemm": ["m", "n", "k", "parameters", "parameters_from", "plugin", "arithmetic"],
    "tuning": ["m", "n", "k", "parameters", "size_class", "stage", "seconds", "decision"],
    "spmv": [
        "matrix",
        "rows",
        "cols",
        "entries",
        "gbps",
        "moved_gbps",
        "setup_ms",
        "pays_off_after",
        "layout",
        "sha256",
        "note",
        "plugin",
    ],
}
COUNT_COLUMNS = (
    "size_class",
    "method",
    "batch",
    "passes",
    "chain",
    "nodes",
    "sustained_clock_mhz",
    "m",
    "n",
    "k",
    "rows",
    "cols",
    "entries",
    "samples",
    "pays_off_after",
    "other_processes",
)
_IDENTITY = ["run", "device", "model", "backend", "kernel", "precision"]
_RESULT = ["status", "reason", "time_ms", "time_low_ms", "time_high_ms", "warm_ms", "samples", "gflops", "warm_gflops"]
_PROVENANCE = ["card", "host", "pci", "driver", "library", "source_hash", "date", "throttling", "other_processes"]


def columns_of(suite: str) -> list[str]:
    return [*_IDENTITY, *SUITE_COLUMNS[suite], *_RESULT, "rel_error", *_PROVENANCE]
