"""What is asked of the suites. A job is a request narrowed to one precision, mode or matrix."""

import fnmatch
import math
from pathlib import Path

from pydantic import TypeAdapter

from matmark.devices.info import BackendChoice
from matmark.plugin.declared import PluginKernel
from matmark.records.case import Frozen, Precision
from matmark.sparse.inputs import MatrixInput


class TunedSet(Frozen):
    parameters: dict[str, int]
    level: str  # of the tuning database


class Request(Frozen):
    backend: BackendChoice
    kernels: list[str]
    precisions: list[Precision]
    modes: list[str]
    sizes: list[tuple[int, int, int]]
    matrices: list[MatrixInput]
    cache: Path
    cache_gb: float
    sustain_seconds: float
    database: Path
    tune_clblast: bool
    plugins: list[PluginKernel] = []
    tuned: dict[tuple[str, Precision, int, int], TunedSet] = {}  # by kernel, precision, M and N

    def narrowed(self, **fields: object) -> "Request":
        """Without matrices, unless they are named: a long list would be copied into every job."""
        return self.model_copy(update={"matrices": [], **fields})

    def wants(self, kernel: str) -> bool:
        return any(fnmatch.fnmatchcase(kernel.lower(), pattern) for pattern in self.kernels)

    def plugins_for(self, suite: str, precision: Precision) -> list[PluginKernel]:
        return [each for each in self.plugins if each.suite == suite and precision in each.precisions]

    @property
    def plugin_operands(self) -> dict[str, str]:
        """How a bench learns of the plugins."""
        return {"plugins": TypeAdapter(list[PluginKernel]).dump_json(self.plugins).decode()} if self.plugins else {}

    @property
    def full_precisions(self) -> list[Precision]:
        return [precision for precision in self.precisions if precision != "half"]

    @property
    def shapes(self) -> list[dict[str, int]]:
        """Smallest first, so that each predicts the next one's time."""
        return [dict(zip("mnk", size, strict=True)) for size in sorted(self.sizes, key=math.prod)]
