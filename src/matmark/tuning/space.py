"""The parameter sets worth trying on a device, and the steps between them."""

import random
from dataclasses import dataclass

from matmark.devices.info import DeviceInfo
from matmark.kernels.xgemm_parameters import NAMES, SWITCHES, VECTOR_WIDTHS, Parameters, fault, shortage

_TILES = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_THREADS = (1, 2, 4, 8, 16, 32, 64)
VALUES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("MWG", "NWG"), _TILES),
    "KWG": (4, 8, 16, 32, 64),
    "KWI": (1, 2, 4, 8, 16),
    **dict.fromkeys(("MDIMC", "NDIMC", "MDIMA", "NDIMB"), _THREADS),
    **dict.fromkeys(SWITCHES, (0, 1)),
    **dict.fromkeys(("VWM", "VWN"), VECTOR_WIDTHS),
}
# Larger shares of C spill out of the registers; longer unrolled loops take many seconds to compile.
_LARGEST_SHARE_BYTES = {"gpu": 512, "cpu": 1792}
_MOST_UNROLLED_PRODUCTS = {"gpu": 2048, "cpu": 128}
_ATTEMPTS = 5000


@dataclass(frozen=True)
class Space:
    device: DeviceInfo
    value_bytes: int

    def __contains__(self, p: Parameters) -> bool:
        if fault(p) or shortage(p, self.value_bytes, self.device.largest_group, self.device.local_memory_bytes):
            return False
        share = p["MWG"] // p["MDIMC"] * (p["NWG"] // p["NDIMC"])
        products = p["KWI"] * share // (p["VWM"] if self.device.kind == "cpu" else 1)
        kind = self.device.kind
        return share * self.value_bytes <= _LARGEST_SHARE_BYTES[kind] and products <= _MOST_UNROLLED_PRODUCTS[kind]

    def neighbour(
        self, origin: Parameters, tried: set[tuple[int, ...]], chance: random.Random
    ) -> dict[str, int] | None:
        """An untried set, a few steps from `origin`; further away when those nearby are used up."""
        for attempt in range(_ATTEMPTS):
            candidate = dict(origin)
            for name in chance.sample(NAMES, min(len(NAMES), chance.randint(1, 4) + attempt // 200)):
                others = sorted(set(VALUES[name]) - {origin[name]}, key=lambda value: abs(value - origin[name]))
                candidate[name] = chance.choice(others[:4])
            if candidate in self and behaviour(candidate) not in tried:
                return candidate
        return None


def behaviour(p: Parameters) -> tuple[int, ...]:
    """Equal for sets that differ only in parameters that have no effect, and so compile to the same kernel."""
    idle = {
        "MDIMA": not p["SA"],
        "NDIMB": not p["SB"],
        "STRM": p["MDIMC"] == 1 and not p["SA"],
        "STRN": p["NDIMC"] == 1 and not p["SB"],
    }
    return tuple(0 if idle.get(name) else p[name] for name in NAMES)
