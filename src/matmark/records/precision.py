"""The table of precisions. Everything that differs from one to the next is read from its row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AfterValidator


@dataclass(frozen=True)
class PrecisionRow:
    dtype: str  # NumPy's name for the stored values
    accumulator: str  # and for the sums, and for alpha and beta
    value_bytes: int
    roundoff: float  # of the accumulator
    arithmetic: str  # what the probe should find
    in_numpy: bool = True  # whether NumPy can stand in for cuBLAS
    opencl_feature: str | None = None  # what a device must offer; empty for nothing, None if no device will do
    cuda_capability: int = 0  # the least
    cuda_type: int = -1  # cudaDataType
    cublas_modes: Mapping[str, int] = field(default_factory=dict)  # cublasComputeType_t
    clblast_letter: str = ""


PRECISIONS = {
    "half": PrecisionRow(
        "float16", "float16", 2, 2**-11, "fp16", in_numpy=False, opencl_feature="fp16", clblast_letter="H",
        cuda_capability=53, cuda_type=2, cublas_modes={"NORMAL": 64, "PEDANTIC": 65},
    ),
    "single": PrecisionRow(
        "float32", "float32", 4, 2**-24, "fp32", opencl_feature="", clblast_letter="S",
        cuda_type=0, cublas_modes={"NORMAL": 68, "PEDANTIC": 69, "FAST_TF32": 77, "FAST_16F": 74, "FAST_16BF": 75},
    ),
    "double": PrecisionRow(
        "float64", "float64", 8, 2**-53, "fp64", opencl_feature="fp64", clblast_letter="D",
        cuda_type=1, cublas_modes={"NORMAL": 70, "PEDANTIC": 71},
    ),
}  # fmt: skip
MODES = tuple(dict.fromkeys(mode for row in PRECISIONS.values() for mode in row.cublas_modes))
PRECISION_OF_DTYPE = {row.dtype: name for name, row in PRECISIONS.items()}


def row_of_dtype(dtype: object) -> PrecisionRow:
    return PRECISIONS[PRECISION_OF_DTYPE[str(dtype)]]


def precision_rank(name: str) -> int:
    return list(PRECISIONS).index(name)


def _known(name: str) -> str:
    if name not in PRECISIONS:
        raise ValueError(f"a precision is one of {', '.join(PRECISIONS)}")
    return name


Precision = Annotated[str, AfterValidator(_known)]
