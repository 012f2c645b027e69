"""What is asked of the suites. A job is a request narrowed to one precision, mode or matrix."""

import fnmatch
import math
from pathlib import Path

from pydantic import TypeAdapter

from matmark.devices.info import BackendChoice
from matmark.measure.group import Budget
from matmark.plugin.declared import PluginKernel
from matmark.records.case import Frozen, Problem
from matmark.records.precision import Precision
from matmark.sparse.inputs import MatrixInput

_AUTO_TUNE_SECONDS = 15


class Request(Frozen):
    backend: BackendChoice
    kernels: list[str]
    precisions: list[Precision]
    modes: list[str]
    sizes: list[tuple[int, int, int]]
    matrices: list[MatrixInput]
    plugins: list[PluginKernel]
    cache: Path
    cache_gb: float
    budget: Budget
    sustain_seconds: float
    database: Path
    tune_clblast: bool
    tune_seconds: float | None  # None is `auto`
    forced: bool = False  # current records are measured again

    def narrowed(self, **fields: object) -> "Request":
        """Without matrices, unless they are named: a long list would be copied into every job."""
        return self.model_copy(update={"matrices": [], **fields})

    def wants(self, kernel: str) -> bool:
        return any(fnmatch.fnmatchcase(kernel.lower(), pattern) for pattern in self.kernels)

    @property
    def search_seconds(self) -> float:
        return _AUTO_TUNE_SECONDS if self.tune_seconds is None else self.tune_seconds

    @property
    def plugin_operands(self) -> dict[str, str]:
        """How a bench learns of the plugins."""
        return {"plugins": TypeAdapter(list[PluginKernel]).dump_json(self.plugins).decode()} if self.plugins else {}

    @property
    def shapes(self) -> list[Problem]:
        """Smallest first, so that each predicts the next one's time."""
        return [dict(zip("mnk", size, strict=True)) for size in sorted(self.sizes, key=math.prod)]
