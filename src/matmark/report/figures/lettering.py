"""Fits text into a width."""

import functools

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from matmark.report.figures.style import TEXT_POINTS


@functools.cache
def _letter_width(letter: str) -> float:
    """In ems; between two others, so that a space has one too."""
    font = FontProperties(family=["DejaVu Sans"], size=1)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"H{letter}H", "HH")
    )
    return float(with_it - without)


def width_inches(text: str, points: float = TEXT_POINTS) -> float:
    return max(sum(map(_letter_width, line)) for line in text.split("\n")) * points / 72


def shortened(text: str, inches: float) -> str:
    """From the middle, since names often differ at their ends."""
    kept, result = min(len(text), 400) // 2, text
    while width_inches(result) > inches and kept > 1:
        kept -= 1
        result = f"{text[:kept]}…{text[-kept:]}"
    return result


def wrapped(text: str, inches: float, points: float = TEXT_POINTS) -> str:
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and width_inches(f"{lines[-1]} {word}", points) > inches:
            lines.append("")
        for letter in " " * bool(lines[-1]) + word:
            if width_inches(lines[-1] + letter, points) > inches:
                lines.append("")
            lines[-1] += letter
    return "\n".join(lines)
