"""A plugin's kernel as plain data, which is all that planning needs of it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from matmark.devices.info import BackendChoice, DeviceInfo
from matmark.records.case import Case, Frozen, Precision

_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)
_Names = Annotated[list[Annotated[str, BeforeValidator(str)]], _ONE_OR_MANY]


class PluginKernel(Frozen):
    file: Path
    suite: Literal["xgemm", "spmv"]
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_.+-]{0,39}$")
    backend: Literal["portable", "cuda", "opencl", "host"]
    precisions: Annotated[list[Precision], _ONE_OR_MANY, Field(min_length=1)]
    sources: _Names
    libraries: _Names
    narrows_to: Literal["tf32", "fp16", "bf16"] | None = None
    source_hash: str = ""
    library: str = ""  # the declared packages, with their versions

    def case(
        self,
        device: DeviceInfo,
        choice: BackendChoice,
        precision: Precision,
        problem: dict[str, int | str],
    ) -> Case:
        return Case(
            suite=self.suite,
            backend=device.backend_for(choice) if self.backend == "portable" else self.backend,
            kernel=self.name,
            precision=precision,
            problem=problem,
            source_hash=self.source_hash,
            plugin=self.file.name,
        )
