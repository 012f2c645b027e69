"""What each family of figures shows, in the order of the page. The Snakefile imports this."""

_COLD_OR_WARM = (
    "The axis says which rates these are: cold medians with 95% intervals or, beside published figures, warm means, "
    "which are higher than the cold ones in the findings."
)
CAPTIONS = {
    "a5000": (
        "The A5000 report's experiment: the vendor's GEMM in each precision and math mode. PEDANTIC switches tensor "
        "cores off, and a FAST mode permits a narrower format. Rates are warm, as the report's are, so they differ "
        "from the cold ones in the findings."
    ),
    "pwtk": (
        "CUSP's twelve SpMV kernels in double, in the order of the logs. CUSP refuses a format that would waste "
        "memory. Rates are warm, as the logs' are, so they differ from the cold ones in the findings."
    ),
    "gemm": (
        "The vendor's GEMM (cuBLAS, or on a CPU NumPy) against size, with a panel for each card. Cards within 20 times "
        f"of each other share a scale. {_COLD_OR_WARM}"
    ),
    "gemm-error": (
        "Speed against relative error for each way of multiplying at the largest size. A marker's shape is the input "
        "format that probing found. Half's inputs are rounded beforehand, so its error is the accumulator's alone."
    ),
    "xgemm": (
        "The OpenCL xgemm and any plugin beside their peers: medians on a cold cache, with 95% intervals. xgemm uses "
        "plain multiply-adds, while cuBLAS may use tensor cores."
    ),
    "spmv": f"SpMV kernels, with a panel for each matrix. A format that would waste memory is refused. {_COLD_OR_WARM}",
    "speedups": "Each matrix's speed-up over the baseline, sorted by the leading kernel's, from cold medians.",
    "overview": "SpMV on every matrix, placed by its number of entries: medians on a cold cache.",
    "profile": (
        "A performance profile: the share of the matrices on which a kernel takes at most so many times the fastest "
        "kernel's time. Higher and further left is better, and a matrix that a kernel refuses never counts for it."
    ),
    "roofline": (
        "Kernels against the card's measured copy bandwidth and multiply-add rates. Intensity counts the bytes that a "
        "kernel must move: each operand once, and a sparse matrix as it is stored. Tensor cores can pass the flat "
        "roofs, and a case that the cache helps can pass the slope."
    ),
    "tensor": "Six ways to multiply halves into floats: medians on a cold cache, with 95% intervals.",
    "batched": (
        "Independent 8×8 products, fused into one kernel or split into passes. Each operand counts once, and there is "
        "no read-back: medians on a cold cache, with 95% intervals."
    ),
    "graphs": (
        "A chain of 32×32 products, launched one by one or as a CUDA graph: medians on the host's clock, with 95% "
        "intervals. The built graph also copies in and out, and calls a host function."
    ),
    "tuning-progress": "Each candidate of the xgemm search, and the best rate so far.",
    "tuning-effects": (
        "The fastest candidate with each value of a parameter, at the largest size searched. A "
        "value that the search seldom tried may be better than it looks."
    ),
}
# The suites whose cases a figure shows, by the first word of its name.
FIGURE_SUITES = {
    **{word: [word] for word in ("gemm", "xgemm", "spmv", "tensor", "batched", "graphs", "tuning")},
    **{word: ["spmv"] for word in ("pwtk", "profile", "speedups")},
    "a5000": ["gemm"],
    "roofline": ["limits", "xgemm", "spmv", "batched"],
}
