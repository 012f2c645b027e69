"""CLBlast's 14 xgemm parameters, and which sets of them are valid."""

from collections.abc import Mapping

NAMES = ("MWG", "NWG", "KWG", "KWI", "MDIMC", "NDIMC", "MDIMA", "NDIMB", "SA", "SB", "STRM", "STRN", "VWM", "VWN")
SWITCHES = ("SA", "SB", "STRM", "STRN")
VECTOR_WIDTHS = (1, 2, 4, 8, 16)

Parameters = Mapping[str, int]


def fault(p: Parameters) -> str:
    """The first rule that the set breaks; empty for a valid set."""
    if set(p) != set(NAMES):
        return f"missing or unknown: {', '.join(sorted(set(p) ^ set(NAMES)))}"
    for name in NAMES:
        if name in SWITCHES:
            if p[name] not in (0, 1):
                return f"{name} must be 0 or 1"
        elif p[name] < 1 or (name.startswith("VW") and p[name] not in VECTOR_WIDTHS):
            return f"{name} cannot be {p[name]}"
    threads = p["MDIMC"] * p["NDIMC"]
    multiples = (
        ("KWG", p["KWG"], "KWI", p["KWI"]),
        ("MDIMC·NDIMC", threads, "MDIMA", p["MDIMA"]),
        ("MDIMC·NDIMC", threads, "NDIMB", p["NDIMB"]),
        ("KWG", p["KWG"], "MDIMC·NDIMC/MDIMA", threads // p["MDIMA"]),
        ("KWG", p["KWG"], "MDIMC·NDIMC/NDIMB", threads // p["NDIMB"]),
        ("MWG", p["MWG"], "MDIMC·VWM", p["MDIMC"] * p["VWM"]),
        ("MWG", p["MWG"], "MDIMA·VWM", p["MDIMA"] * p["VWM"]),
        ("NWG", p["NWG"], "NDIMC·VWN", p["NDIMC"] * p["VWN"]),
        ("NWG", p["NWG"], "NDIMB·VWN", p["NDIMB"] * p["VWN"]),
    )
    for name, value, divisor_name, divisor in multiples:
        if value % divisor:
            return f"{name} must be a multiple of {divisor_name}"
    return ""


def shortage(p: Parameters, value_bytes: int, largest_group: int, local_memory_bytes: int) -> str:
    """What a device lacks for a valid set; empty if it can run it."""
    threads = p["MDIMC"] * p["NDIMC"]
    if threads > largest_group:
        return f"needs work-groups of {threads}; the device runs {largest_group}"
    local_bytes = p["KWG"] * (p["SA"] * p["MWG"] + p["SB"] * p["NWG"]) * value_bytes
    if local_bytes > local_memory_bytes:
        return f"needs {local_bytes:,} bytes of local memory; the device has {local_memory_bytes:,}"
    return ""
