"""What each family of figures shows, in the order of the page. The Snakefile imports this."""

_COLD_OR_WARM = (
    "Rates are medians on a cold cache, with 95% intervals. Beside published figures those are ticks, and the markers "
    "are means of launches queued back to back, as the old programs measured."
)
CAPTIONS = {
    "gemm": (
        "The vendor's GEMM (cuBLAS, or on a CPU NumPy) in each precision and math mode. A FAST mode only permits its "
        f"format: cuBLAS may run another. {_COLD_OR_WARM}"
    ),
    "gemm-error": (
        "Speed against relative error for each way of multiplying at the largest size. The frontier joins those that "
        "nothing beats on both. A marker's shape is the input format that probing found. Half's inputs are rounded "
        "beforehand, so its error is the accumulator's alone."
    ),
    "xgemm": (
        "The OpenCL xgemm and any plugin beside their peers: medians on a cold cache, with 95% intervals. xgemm uses "
        "plain multiply-adds, while cuBLAS may use tensor cores."
    ),
    "spmv": f"SpMV kernels, with a panel for each matrix. A format that would waste memory is refused. {_COLD_OR_WARM}",
    "overview": "SpMV on every matrix, placed by its number of entries: medians on a cold cache, with 95% intervals.",
    "profile": (
        "A performance profile: the share of the matrices on which a kernel takes at most so many times the fastest "
        "kernel's time. Higher and further left is better, and a matrix that a kernel refuses never counts for it. "
        "Bands are from the medians' 95% intervals."
    ),
    "roofline": (
        "Kernels against the card's measured copy bandwidth and multiply-add rates. Intensity counts the bytes that a "
        "kernel must move: each operand once, and a sparse matrix as it is stored. Tensor cores can pass the flat "
        "roofs, and a case that the cache helps can pass the slope. Bars are 95% intervals."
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
    "tuning-progress": "Each candidate of the xgemm search with its 95% interval, and the best rate so far.",
    "tuning-effects": (
        "The fastest candidate with each value of a parameter, at the largest size searched, with its 95% interval. A "
        "value that the search seldom tried may be better than it looks."
    ),
}
# The suites whose cases a figure shows, by the first word of its name.
FIGURE_SUITES = {
    **{word: [word] for word in ("gemm", "xgemm", "spmv", "tensor", "batched", "graphs", "tuning")},
    "profile": ["spmv"],
    "roofline": ["limits", "xgemm", "spmv", "batched"],
}
