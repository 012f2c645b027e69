"""What is asked of the suites. A job is a request narrowed to one precision, mode or matrix."""

import fnmatch
from pathlib import Path

from pydantic import TypeAdapter

from matmark.devices.info import BackendChoice
from matmark.measure.group import Budget
from matmark.plugin.declared import PluginKernel
from matmark.records.case import Frozen, Problem
from matmark.records.precision import PRECISIONS, Operands, Precision, Transposes
from matmark.sparse.inputs import MatrixInput
from matmark.suites.sizes import Size

_AUTO_TUNE_SECONDS = 15
_REPORT_SIDES, _HEADLINE_SIDES = (32, 512, 1024, 2048, 4096), (4096,)


class Request(Frozen):
    backend: BackendChoice
    kernels: list[str]
    precisions: list[Precision]
    modes: list[str]  # of these four lists, an empty one is `auto`
    sizes: list[Size]
    transposes: list[Transposes] = []
    operands: list[Operands] = []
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

    def sizes_in(self, precision: Precision) -> list[Size]:
        sides = _HEADLINE_SIDES if PRECISIONS[precision].widened else _REPORT_SIDES
        return self.sizes or [Size(side, side, side) for side in sides]

    def problems(self, precision: Precision) -> list[Problem]:
        """Each once, and the smallest first, so that each predicts the next one's time.

        NN and the report's operands are left unsaid, as in the records that were made when there were no others.
        """
        row, problems = PRECISIONS[precision], {}
        for size in sorted(self.sizes_in(precision), key=lambda size: size.work):
            usual: list[str] = [size.transposes or row.transposes]
            for transposes in self.transposes or usual:
                for operands in self.operands or ["normal" if size.is_listed else row.operands]:
                    problem: Problem = {"m": size.m, "n": size.n, "k": size.k}
                    problem |= {"transposes": transposes} if transposes != "NN" else {}
                    problem |= {"operands": operands} if operands != "report" else {}
                    problems[tuple(problem.items())] = problem
        return list(problems.values())
