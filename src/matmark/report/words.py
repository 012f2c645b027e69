"""Figures and names as people read them."""

from matmark.records.record import Outcome


def _significant(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def rate_text(outcome: Outcome) -> str:
    gflops = outcome.gflops
    if gflops is None:
        return f"{_significant(outcome.rate('bytes') or 0)} GB/s"
    return f"{_significant(gflops / 1000)} TFLOP/s" if gflops >= 1000 else f"{_significant(gflops)} GFLOP/s"


def one_line(text: str) -> str:
    """A file's name may hold line breaks or terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


def is_peer(kernel: str) -> bool:
    return kernel.startswith(("cublas", "cusparse", "clblast", "numpy", "scipy"))
