"""Prints how fast Matrix Market files of several kinds are read: ./run python benchmarks/reader_speed.py"""

import tempfile
import time
from pathlib import Path

from scipy import io, sparse

from matmark import read_matrix
from matmark.sparse.generate import generate

matrix = generate("fem", 0.4)
KINDS = {
    "real, 17 digits": (matrix, {"precision": 17}),
    "real, 6 digits": (matrix, {"precision": 6}),
    "real symmetric, by column": (sparse.tril(matrix, format="csc"), {"symmetry": "symmetric"}),
    "pattern": (matrix, {"field": "pattern"}),
}

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "matrix.mtx")
    for kind, (content, options) in KINDS.items():
        io.mmwrite(path, content, **{"symmetry": "general", **options})
        seconds = []
        for _ in range(3):
            started = time.perf_counter()
            read_matrix(path)
            seconds.append(time.perf_counter() - started)
        print(f"{kind}: {path.stat().st_size / 1e6 / sorted(seconds)[1]:.0f} MB/s")
