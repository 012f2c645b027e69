"""Makes this very copy of matmark importable, and with arguments runs one of its modules.

A conda environment has matmark's dependencies but not matmark. Putting matmark's parent on the path would also bring
in its neighbours, which were built for another Python.
"""

import runpy
import sys
from importlib import util
from pathlib import Path


def register() -> None:
    spec = util.spec_from_file_location("matmark", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["matmark"] = package = util.module_from_spec(spec)
    spec.loader.exec_module(package)


def child_command(module: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", __file__, module, *arguments]


if "matmark" not in sys.modules:
    register()
if __name__ == "__main__":
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
