"""Prints the host's time and peak memory for laying matrices out for `auto`, the CSR input included.

./run python benchmarks/auto_setup.py generated:fem generated:fem:8.6
"""

import sys
import time
import tracemalloc

from matmark.sparse.generate import generate
from matmark.sparse.inputs import parse_generated
from matmark.suites.spmv.layouts.formats import Pattern

for name in sys.argv[1:]:
    matrix = generate(*parse_generated(name))
    tracemalloc.start()
    started = time.perf_counter()
    Pattern(matrix).layout("sliced").arrays(matrix.data)
    seconds, peak_bytes = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    peak_bytes += matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    print(f"{name}: {matrix.nnz / 1e6:.1f} M entries, {seconds:.2f} s, {peak_bytes / matrix.nnz:.0f} bytes an entry")
