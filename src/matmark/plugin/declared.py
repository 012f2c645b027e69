"""A plugin's kernel: a declaration like any other, whose launcher is a function in the user's file."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from matmark.devices.info import BackendChoice, DeviceInfo
from matmark.kernels.declaration import Kernel
from matmark.records.case import BackendName, Case, Problem, Scalar
from matmark.records.precision import Precision, Transposes

if TYPE_CHECKING:
    from matmark.devices.backend import Backend

_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)
_Names = Annotated[list[Annotated[str, BeforeValidator(str)]], _ONE_OR_MANY]


class PluginKernel(Kernel):
    file: Path
    suite: Literal["xgemm", "spmv"]
    precisions: Annotated[list[Precision], _ONE_OR_MANY, Field(min_length=1)]
    transposes: Annotated[list[Transposes], _ONE_OR_MANY, Field(min_length=1)] = ["NN"]
    sources: _Names  # files, from the plugin's folder
    libraries: _Names
    digest: str = ""  # of the file, the sources and the libraries
    library: str = ""  # the declared packages, with their versions

    def source_hash(self, device: DeviceInfo, backend: BackendName) -> str:
        return self.digest

    def case(
        self, suite: str, device: DeviceInfo, choice: BackendChoice, precision: Precision, problem: Problem
    ) -> Case:
        return super().case(suite, device, choice, precision, problem).model_copy(update={"plugin": self.file.name})

    def bind_case(
        self, backend: "Backend", device: DeviceInfo, case: Case
    ) -> tuple[Callable[..., Any], dict[str, Scalar]]:
        from matmark.plugin.binding import launcher_of

        return launcher_of(self, backend, case.precision), {"library": self.library} if self.library else {}
