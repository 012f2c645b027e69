"""Verified GEMM and SpMV benchmarks.

This module exports the Python functions of docs/python.md. Each is imported on its first use, because the Snakefile
and the command import this package, and must not wait for SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from matmark import errors

if TYPE_CHECKING:
    from matmark.api.emulated_product import emulated_gemm
    from matmark.api.linear_operator import spmv_operator
    from matmark.api.products import spmv, xgemm
    from matmark.sparse.reading import read_matrix

__version__ = "0.2.0"
__all__ = ["emulated_gemm", "errors", "read_matrix", "snakefile", "spmv", "spmv_operator", "xgemm"]
_MODULE_OF_FUNCTION = {
    "emulated_gemm": "matmark.api.emulated_product",
    "read_matrix": "matmark.sparse.reading",
    "spmv": "matmark.api.products",
    "xgemm": "matmark.api.products",
    "spmv_operator": "matmark.api.linear_operator",
}


def snakefile() -> str:
    """Returns the workflow's path, for another workflow's `module` statement."""
    from matmark.locations import WORKFLOW_ROOT

    return str(WORKFLOW_ROOT / "Snakefile")


def __getattr__(name: str) -> object:
    """Imports one of the exported functions, and returns it."""
    if name not in _MODULE_OF_FUNCTION:
        raise AttributeError(f"module 'matmark' has no attribute '{name}'")
    module = import_module(_MODULE_OF_FUNCTION[name])
    return getattr(module, name)
