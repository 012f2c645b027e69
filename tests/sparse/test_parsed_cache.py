"""The cache of parsed matrices."""

import gzip
import time

from scipy import io, sparse

from matmark.sparse import inputs, parsed_cache
from matmark.suites.spmv.loading import load


def test_the_cache_of_parsed_matrices_is_bounded_and_survives_damage(tmp_path):
    matrix = sparse.eye_array(1000, format="csr")
    folder = tmp_path / "cache"
    parsed = []

    def get(name):
        found = parsed_cache.cached(folder, name, 50_000, lambda: parsed.append(name) or matrix)  # room for two
        assert (found != matrix).nnz == 0
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 50_000
        time.sleep(0.02)  # file times tick coarsely

    for name in "abacab":
        get(name)
    assert parsed == list("abcb")
    (damaged,) = folder.glob("b-*")
    damaged.write_bytes(damaged.read_bytes()[:5000] + b"\x55" * 8 + damaged.read_bytes()[5008:])
    get("b")
    assert parsed == list("abcbb")


def test_what_the_first_readers_stored_is_not_served(tmp_path):
    """They took a line of counts for an edge, for instance."""
    sparse.save_npz(tmp_path / "abc-1.npz", sparse.eye_array(1001, format="csr"))
    matrix = parsed_cache.cached(tmp_path, "abc", 10**6, lambda: sparse.eye_array(100, format="csr"))
    assert matrix.shape == (100, 100)


def test_a_compressed_file_is_cached_at_a_size_at_which_a_plain_one_is_not(tmp_path):
    plain = tmp_path / "a.mtx"
    io.mmwrite(plain, sparse.random_array((1000, 1000), density=0.03, rng=0))
    compressed = tmp_path / "a.mtx.gz"
    compressed.write_bytes(gzip.compress(plain.read_bytes()))
    for file, cached_files in ((plain, 0), (compressed, 1)):
        matrix = inputs.file_input(file)
        load(matrix.source, matrix.sha256, "", tmp_path / "cache", 10**8)
        assert len(list(tmp_path.glob("cache/*.npz"))) == cached_files
