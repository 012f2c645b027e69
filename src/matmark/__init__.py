"""Verified GEMM and SpMV benchmarks."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matmark.sparse.market import read_matrix

__version__ = "0.1.0"
__all__ = ["read_matrix", "snakefile"]


def snakefile() -> str:
    """The workflow's path, for another workflow's `module` statement."""
    from matmark.locations import WORKFLOW_ROOT

    return str(WORKFLOW_ROOT / "Snakefile")


def __getattr__(name: str) -> object:
    # Imported on first use: the Snakefile imports this package, and must not wait for SciPy.
    if name == "read_matrix":
        from matmark.sparse.market import read_matrix

        return read_matrix
    raise AttributeError(f"module 'matmark' has no attribute '{name}'")
