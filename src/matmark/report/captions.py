"""What each family of figures shows, in the order of the page. The Snakefile imports this."""

_COLD = "Rates are medians on a cold cache, with 95% intervals."
_WARM = "Rates are warm, as the published ones are, so they differ from the cold ones in the findings."
_COLD_OR_WARM = "Beside published cards the rates are warm, and differ from the cold ones in the findings."
_REFUSED = "A format that would waste memory is refused."
CAPTIONS = {
    "a5000": "The A5000 report's experiment: the vendor's GEMM in each precision and math mode. PEDANTIC switches "
    f"tensor cores off, and a FAST mode permits a narrower format. {_WARM}",
    "pwtk": f"CUSP's twelve SpMV kernels in double, in the order of the logs. {_REFUSED} {_WARM}",
    "gemm": "The vendor's GEMM (cuBLAS, or cuBLASLt if that ran and was faster; on a CPU, NumPy) against size, "
    "with a panel for each card and kind of operands. Cards within 20 times of each other share a scale. "
    f"{_COLD_OR_WARM}",
    "gemm-error": "Speed against relative error at the largest size that most cases share. A marker's shape is the "
    "input format that probing found. Inputs are rounded to their precision beforehand, so that rounding is no part "
    "of the error. int8 is exact, and is left out.",
    "shapes": "Each shape's rate against its FLOP for each byte of A, B and C. The sloping roof is the card's measured "
    f"bandwidth, which limits a skinny product, and a flat roof is its measured peak in that format. {_COLD}",
    "xgemm": "The OpenCL xgemm and any plugin beside their peers. xgemm uses plain multiply-adds, while cuBLAS may use "
    f"tensor cores. {_COLD}",
    "spmv": f"SpMV kernels, with a panel for each matrix. {_REFUSED} {_COLD_OR_WARM}",
    "speedups": "Each matrix's speed-up over the baseline, sorted by the leading kernel's, from cold medians.",
    "overview": "SpMV on every matrix, placed by its number of entries: medians on a cold cache.",
    "profile": "A performance profile: the share of the matrices on which a kernel takes at most so many times the "
    "fastest kernel's time. Higher and further left is better, and a refused matrix counts as a loss.",
    "roofline": "Kernels against the card's measured copy bandwidth and multiply-add rates. Intensity counts the bytes "
    "that a kernel must move: each operand once, and a sparse matrix as it is stored. Tensor cores can pass the flat "
    "roofs, and a case that the cache helps can pass the slope.",
    "tensor": f"Several ways to multiply 16-bit matrices into floats. {_COLD}",
    "batched": "Independent 8×8 products, fused into one kernel or split into passes. Each operand counts once, and "
    f"there is no read-back. {_COLD}",
    "graphs": "A chain of 32×32 products, launched one by one or as a CUDA graph: medians on the host's clock, with "
    "95% intervals. The built graph also copies in and out, and calls a host function.",
    "tuning-progress": "Each candidate of the xgemm search, and the best rate so far.",
    "tuning-effects": "The fastest candidate with each value of a parameter, at the largest size searched. A value "
    "that the search seldom tried may be better than it looks.",
}
# The suites whose cases a figure shows, by the first word of its name.
FIGURE_SUITES = {
    **{word: [word] for word in ("gemm", "xgemm", "spmv", "tensor", "batched", "graphs", "tuning")},
    **{word: ["spmv"] for word in ("pwtk", "profile", "speedups")},
    "a5000": ["gemm"],
    "shapes": ["limits", "gemm"],
    "roofline": ["limits", "xgemm", "spmv", "batched"],
}
