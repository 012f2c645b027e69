"""The table of precisions. Everything that differs from one to the next is read from its row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator

Transposes = Literal["NN", "NT", "TN", "TT"]  # of row-major A and B: with NT, B is stored as N rows of K
Operands = Literal["report", "normal", "uniform"]
TRANSPOSES, OPERANDS = get_args(Transposes), get_args(Operands)


@dataclass(frozen=True)
class PrecisionRow:
    dtype: str  # the name of the stored values' type, in NumPy or ml_dtypes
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
    result: str = ""  # C's type, if it is not that of A and B
    widened: str = ""  # the precision in which a CPU multiplies a type that it can only store
    transposes: Transposes = "NN"  # for `auto`
    in_gemm_ex: bool = True  # or else only cuBLASLt has it

    @property
    def result_dtype(self) -> str:
        return self.result or self.dtype

    @property
    def operands(self) -> Operands:
        """For `auto`."""
        return "normal" if self.widened else "report"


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
    "bf16": PrecisionRow(
        "bfloat16", "float32", 2, 2**-24, "bf16", widened="single", opencl_feature="",
        cuda_capability=80, cuda_type=14, cublas_modes={"NORMAL": 68},
    ),
    "fp8": PrecisionRow(  # Hopper's tensor cores keep 14 bits of a sum, and cut the rest off
        "float8_e4m3fn", "float32", 1, 2**-13, "fp8", widened="single", opencl_feature="", result="bfloat16",
        transposes="NT", cuda_capability=89, cuda_type=28, cublas_modes={"NORMAL": 68, "FAST_ACCUM": 68},
        in_gemm_ex=False,
    ),
    "int8": PrecisionRow(
        "int8", "int32", 1, 0, "int8", widened="double", opencl_feature="", result="int32",
        transposes="NT", cuda_capability=61, cuda_type=3, cublas_modes={"NORMAL": 72},
    ),
}  # fmt: skip
PLAIN_PRECISIONS = [name for name, row in PRECISIONS.items() if not row.widened]  # which a kernel can calculate in
SIGNIFICAND_BITS = {"float16": 11, "float32": 24, "float64": 53}
CUDA_TYPES = {"int32": 10} | {row.dtype: row.cuda_type for row in PRECISIONS.values()}
VALUE_BYTES = {"int32": 4} | {row.dtype: row.value_bytes for row in PRECISIONS.values()}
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
