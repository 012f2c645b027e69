"""Lets xgemm_mma run on a CPU, with plain OpenCL in place of its assembly."""

import copy
from dataclasses import replace
from pathlib import Path

from matmark.suites.xgemm.mma import launcher

ASSEMBLY = Path(launcher.__file__).with_name("ptx.h").read_text(encoding="utf-8")
STAND_IN = Path(__file__).with_name("mma.h").read_text(encoding="utf-8")
_REPLACEMENTS = {
    ASSEMBLY: STAND_IN,
    # Only a kernel can declare local memory, so it hands the stand-in's down.
    "operands stages[": "local matrices meeting_places[THREADS / LANES]; operands stages[",
    "multiply_step(sums": "multiply_step(meeting_places, sums",
    "void multiply_step(": "void multiply_step(local matrices* meeting_places, ",
}
# Two warps each way, each with several fragments and blocks.
SMALL_SET = {"MWG": 64, "NWG": 128, "MWARP": 32, "NWARP": 64, "DEPTH": 1, "PREFETCH": 3, "SPACING": 128, "BAND": 2}


def with_tensor_cores(opencl, capability=90):
    """Returns a CPU's back end that passes for an NVIDIA card's. The kernel only moves halves, so any CPU has them."""

    def build(source, defines):
        for original, replacement in _REPLACEMENTS.items():
            source = source.replace(original, replacement)
        return opencl.build(source, defines)

    pretended = copy.copy(opencl)
    pretended.traits = replace(opencl.traits, ptx=capability, dtypes=opencl.traits.dtypes | {"float16"})
    pretended.build = build
    return pretended
