"""Text reports of the three suites that come from sample programs."""

import itertools
from collections import Counter
from collections.abc import Sequence

from matmark.records.record import Record

METHODS = {
    "tiled": "Reference (CUDA Programming Guide)",
    "naive": "Tensor cores (naive)",
    "cublas_pedantic": "Pedantic (CUBLAS)",
    "cublas": "Tensor cores (CUBLAS)",
    "tuned": "Tensor cores (tuned, wgmma)",
    "mma": "Tensor cores (pipelined mma.sync)",
    "cublaslt": "Tensor cores (cuBLASLt)",
}


def tensor_report(records: Sequence[Record]) -> str:
    """As the sample prints it."""
    lines = []
    for (precision, size), group in itertools.groupby(records, lambda each: (each.case.precision, each.case.size)):
        rows = list(group)
        m, n, _ = rows[0].case.shape or (0, 0, 0)
        lines += [f"In {precision}, size {size}:"] * ((precision, rows[0].case.operands) != ("half", "report"))
        kernels = Counter(each.case.kernel for each in rows)
        numbers = [
            f"{each.case.problem['method']})"
            + " (OpenCL)" * (kernels[each.case.kernel] > 1 and each.case.backend == "opencl")
            for each in rows
        ]
        place = "GPU" if "thread" not in rows[0].card.model else "CPU"
        lines.append(f"Timing {m} x {n} matrix-matrix multiplication on {place} with {len(kernels)} different methods:")
        lines += [
            f"{number} {METHODS.get(each.case.kernel, each.case.kernel)}"
            for number, each in zip(numbers, rows, strict=True)
        ]
        lines.append("")
        for number, each in zip(numbers, rows, strict=True):
            result = f"{each.timing.warm_ms:g}ms" if each.timing else f"{each.status}: {each.reason}"
            lines.append(f"{number} {result}")
        lines.append("")
    return "\n".join(lines)


def batched_report(records: Sequence[Record]) -> str:
    lines = [
        "8x8 products in single precision. ms is the median on a cold cache; GB/s counts each operand once.",
        " products kernel  backend passes         ms     GB/s  GFLOP/s  with read-back, ms",
    ]
    for each in records:
        case = each.case
        name = f"{case.problem['batch']:>9} {case.kernel:<8}{case.backend:<8}{case.problem['passes']:>6}"
        if each.timing:
            read_back = f"{each.facts['with_readback_ms']:20.3f}" if "with_readback_ms" in each.facts else ""
            lines.append(f"{name}{each.timing.median_ms:11.4f}{each.rate('bytes'):9.1f}{each.gflops:9.1f}{read_back}")
        else:
            lines.append(f"{name}  {each.status}: {each.reason}")
    return "\n".join([*lines, ""])


def graphs_report(records: Sequence[Record]) -> str:
    lines = [
        "A chain of 32x32 products, from the first launch to its end on the host's clock, Python's cost included.",
        "`built` also copies X in, clears the result, copies it out and calls a host function.",
        f"{'chain':>6} {'kernel':<10}{'backend':<8}{'µs':>10}{'µs a product':>14}{'nodes':>7}",
    ]
    for each in records:
        chain = int(each.case.problem["chain"])
        name = f"{chain:>6} {each.case.kernel:<10}{each.case.backend:<8}"
        if each.timing:
            time_us = 1e3 * each.timing.median_ms
            lines.append(f"{name}{time_us:10.1f}{time_us / chain:14.2f}{each.facts.get('nodes', ''):>7}".rstrip())
        else:
            lines.append(f"{name}{each.status}: {each.reason}")
    return "\n".join([*lines, ""])
