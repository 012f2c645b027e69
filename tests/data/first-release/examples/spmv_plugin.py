"""An SpMV kernel of your own: ./run snakemake --cores 1 --config suites=spmv plugins=examples/spmv_plugin.py"""

import numpy as np

from matmark import plugin

THREADS = 128


@plugin.spmv("longest_first", sources=["longest_first.cl"])
def longest_first(device, matrix, x, y):
    """All that happens here counts as set-up; only the function that it returns is timed."""
    order = np.argsort(-np.diff(matrix.indptr), kind="stable").astype(np.int32)
    matrix = matrix[order]
    stored = [device.upload(array) for array in (order, matrix.indptr, matrix.indices, matrix.data)]
    groups = (len(order) + THREADS - 1) // THREADS
    return device.build("longest_first.cl").bind("product", (groups,), (THREADS,), len(order), *stored, x, y)
