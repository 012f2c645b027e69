"""Figures and names as people read them."""

from collections.abc import Sequence

from matmark.records.rates import flops_text, significant
from matmark.records.record import Outcome


def sustained_text(outcome: Outcome) -> str:
    """Empty for a case that was not put under sustained load."""
    facts = outcome.facts
    if "sustained_gflops" not in facts:
        return ""
    units = {"sustained_clock_mhz": "MHz", "sustained_power_w": "W", "gflop_per_joule": "GFLOP/J"}
    parts = [flops_text(float(facts["sustained_gflops"]))]
    parts += [f"{significant(float(facts[name]))} {unit}" for name, unit in units.items() if name in facts]
    if cause := facts.get("sustained_throttling"):
        parts.append("not throttled" if cause == "no" else f"throttled ({cause})")
    return ", ".join(parts)


def one_line(text: str) -> str:
    """A file's name may hold line breaks or terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed(names: Sequence[str], most: int = 4) -> str:
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def short_model(model: str) -> str:
    return model.removeprefix("NVIDIA ").removeprefix("GeForce ")


def shortened(text: str, most: int) -> str:
    """From the middle, since names often differ at their ends."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"
