"""xgemm's parameters, which are CLBlast's 14 and eleven more, and which sets of them are valid."""

from collections.abc import Mapping

NAMES = ("MWG", "NWG", "KWG", "KWI", "MDIMC", "NDIMC", "MDIMA", "NDIMB", "SA", "SB", "STRM", "STRN", "VWM", "VWN")
# With the values that a set of CLBlast's stands for.
EXTRAS = {
    "PACK": 1,
    "BUFFERS": 1,
    "KDIMC": 1,
    "VWK": 1,
    "PAIR": 0,
    "AHEAD": 0,
    "EARLY": 0,
    "ORDER": 0,
    "SERIAL": 0,
    "APART": 0,
    "TAIL": 0,
}
ALL_NAMES = (*NAMES, *EXTRAS)
VECTOR_WIDTHS = (1, 2, 4, 8, 16)
_CHOICES = {
    **dict.fromkeys(("SA", "SB", "STRM", "STRN", "PACK", "PAIR", "AHEAD", "EARLY", "APART", "TAIL", "SERIAL"), (0, 1)),
    **dict.fromkeys(("VWM", "VWN", "VWK"), VECTOR_WIDTHS),
    "BUFFERS": (1, 2),
    "ORDER": (0, 1, 2),
}
_LARGEST_VALUE = 4096

Parameters = Mapping[str, int]


def completed(p: Parameters) -> dict[str, int]:
    return {**EXTRAS, **p}


def group_threads(p: Parameters) -> int:
    return 1 if p.get("SERIAL") else p["MDIMC"] * p["NDIMC"] * p.get("KDIMC", 1)


def _multiples(p: Parameters) -> list[tuple[str, int, str, int]]:
    rules = [
        ("MWG", p["MWG"], "MDIMC·VWM", p["MDIMC"] * p["VWM"]),
        ("NWG", p["NWG"], "NDIMC·VWN", p["NDIMC"] * p["VWN"]),
        ("KWG", p["KWG"], "KWI", p["KWI"]),
    ]
    if p["SERIAL"]:
        return rules
    threads, group = group_threads(p), "MDIMC·NDIMC" + "·KDIMC" * (p["KDIMC"] > 1)
    return [
        *rules,
        (group, threads, "MDIMA", p["MDIMA"]),
        (group, threads, "NDIMB", p["NDIMB"]),
        ("KWG", p["KWG"], f"{group}/MDIMA", threads // p["MDIMA"]),
        ("KWG", p["KWG"], f"{group}/NDIMB", threads // p["NDIMB"]),
        ("MWG", p["MWG"], "MDIMA·VWM", p["MDIMA"] * p["VWM"]),
        ("NWG", p["NWG"], "NDIMB·VWN", p["NDIMB"] * p["VWN"]),
        ("KWG", p["KWG"], "KWI·KDIMC", p["KWI"] * p["KDIMC"]),
        ("KWG", p["KWG"], f"VWK·{group}/NDIMB", p["VWK"] * threads // p["NDIMB"]),
        ("NDIMC", p["NDIMC"], "2, with PAIR", 1 + p["PAIR"]),
    ]


def fault(parameters: Parameters) -> str:
    """The first rule that the set breaks; empty for a valid set."""
    p = completed(parameters)
    if strays := p.keys() ^ set(ALL_NAMES):
        return f"missing or unknown: {', '.join(sorted(strays))}"
    for name, value in p.items():
        if _CHOICES.get(name) == (0, 1) and value not in (0, 1):
            return f"{name} must be 0 or 1"
        if value not in _CHOICES.get(name, range(1, _LARGEST_VALUE + 1)):
            return f"{name} cannot be {value}"
    if p["SERIAL"] and (p["PACK"] or p["ORDER"] or p["TAIL"] or not p["SA"]):
        return "SERIAL needs SA=1, PACK=0, ORDER=0 and TAIL=0"
    if not (p["SERIAL"] or p["PACK"] or (p["SA"] and p["SB"])):
        return "PACK=0 needs SA=1 and SB=1"
    for name, value, divisor_name, divisor in _multiples(p):
        if value % divisor:
            return f"{name} must be a multiple of {divisor_name}"
    return ""


def local_elements(parameters: Parameters) -> int:
    p = completed(parameters)
    if p["SERIAL"]:
        return p["KWG"] * (p["MWG"] + p["SB"] * p["NWG"] // p["NDIMC"])
    slices = p["BUFFERS"] * p["KWG"] * (p["SA"] * p["MWG"] + p["SB"] * (p["NWG"] + p["VWN"] * (1 - p["PACK"])))
    return slices + (p["KDIMC"] - 1) * p["MWG"] * p["NDIMC"]


def shortage(p: Parameters, value_bytes: int, largest_group: int, local_memory_bytes: int) -> str:
    """What a device lacks for a valid set; empty if it can run it."""
    if (threads := group_threads(p)) > largest_group:
        return f"needs work-groups of {threads}; the device runs {largest_group}"
    if (local_bytes := local_elements(p) * value_bytes) > local_memory_bytes:
        return f"needs {local_bytes:,} bytes of local memory; the device has {local_memory_bytes:,}"
    return ""
