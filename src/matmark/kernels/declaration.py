"""A kernel as data, which is all that planning needs of it. Ours, the peers' and a plugin's are all declared so."""

import functools
import inspect
import itertools
import pkgutil
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from matmark.devices.info import BackendChoice, DeviceInfo
from matmark.kernels.fingerprint import source_hash
from matmark.records.case import BackendName, Case, Frozen, Problem, Scalar
from matmark.records.precision import PLAIN_PRECISIONS, Precision, Transposes

if TYPE_CHECKING:
    from matmark.devices.backend import Backend

PEER_PREFIXES = ("cublas", "cusparse", "clblast", "numpy", "scipy")


class Kernel(Frozen):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]{0,39}$")
    # `module:function`. It takes the back end; then, by their names, any of `kernel`, `device`, `parameters`, the
    # options and the case's problem; and last the suite's operands.
    launcher: str = ""
    backend: Literal["portable", "cuda", "opencl", "host"] = "portable"
    precisions: list[Precision] = PLAIN_PRECISIONS
    transposes: list[Transposes] = ["NN"]  # with others it is `unsupported`
    is_peer: bool = False
    # Whether it has a case for this device, precision and problem. One that is listed and cannot run is `unsupported`.
    needs: Callable[[DeviceInfo, Precision, Problem], bool] | None = Field(default=None, exclude=True)
    sources: list[str] = []  # modules that decide its speed, beyond those which the launcher imports
    # Whatever else decides it, such as the version of a library that is no Python package.
    version: Callable[[DeviceInfo], str] | None = Field(default=None, exclude=True)
    options: dict[str, Scalar] = {}
    problem: Problem = {}  # what it adds to its cases' problems
    parameters: dict[str, int] = {}
    narrows_to: Literal["tf32", "fp16", "bf16"] | None = None

    def source_hash(self, device: DeviceInfo, backend: BackendName) -> str:
        modules = self.launcher.partition(":")[0], f"matmark.devices.{backend}", *self.sources
        return source_hash(*modules, version=f"{self.options} {self.version and self.version(device)}")

    def case(
        self, suite: str, device: DeviceInfo, choice: BackendChoice, precision: Precision, problem: Problem
    ) -> Case:
        backend = device.backend_for(choice) if self.backend == "portable" else self.backend
        return Case(
            suite=suite,
            backend=backend,
            kernel=self.name,
            precision=precision,
            problem=problem | self.problem,
            source_hash=self.source_hash(device, backend),
            parameters=self.parameters,
        )

    def bind(self, backend: "Backend", **known: object) -> Callable[..., Any]:
        """The launcher, which now lacks only its operands."""
        function, values = pkgutil.resolve_name(self.launcher), {"kernel": self.name, **self.options, **known}
        names = itertools.takewhile(values.__contains__, list(inspect.signature(function).parameters)[1:])
        return functools.partial(function, backend, *(values[name] for name in names))

    def bind_case(
        self, backend: "Backend", device: DeviceInfo, case: Case
    ) -> tuple[Callable[..., Any], dict[str, Scalar]]:
        """The same for a case, and what to record of the library behind it."""
        bind = self.bind(backend, device=device, parameters=case.parameters, **case.problem)
        library = getattr(sys.modules[self.launcher.partition(":")[0]], "library", None)
        return bind, {"library": library(device)} if library else {}
