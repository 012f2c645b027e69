"""Makes this very copy of matmark importable, and with arguments runs one of its modules.

A conda environment has matmark's dependencies but not matmark. Putting matmark's parent on the path would also bring
in its neighbours, which were built for another Python.
"""

import atexit
import gc
import runpy
import sys
from importlib import util
from pathlib import Path

_NEW_OBJECTS_PER_COLLECTION = 100_000


def register() -> None:
    """Imports the package in this file's folder as `matmark`, without adding to `sys.path`."""
    spec = util.spec_from_file_location("matmark", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    package = util.module_from_spec(spec)
    sys.modules["matmark"] = package
    spec.loader.exec_module(package)


def child_command(module: str, *arguments: str) -> list[str]:
    """Returns the command that runs a module of this copy of matmark as a new process's main module."""
    # -P keeps this file's folder off the path, where our modules would hide others of the same names.
    return [sys.executable, "-P", __file__, module, *arguments]


def collect_garbage_seldom() -> None:
    """Makes Python's garbage collector run seldom, and not at exit. It is not for a worker, whose garbage is large.

    Most objects of Snakemake and of a script come from imports, and stay. Walking them takes a fifth of a short call.
    """
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)


if "matmark" not in sys.modules:
    register()
if __name__ == "<run_path>":  # as the workflow's scripts run this file
    collect_garbage_seldom()
if __name__ == "__main__":
    del sys.argv[0]  # so that the module finds its arguments where it would after `python -m`
    runpy.run_module(sys.argv[0], run_name="__main__")
