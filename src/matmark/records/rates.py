"""Rates as people read them."""

from matmark.records.record import Outcome


def significant(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def flops_text(gflops: float) -> str:
    return f"{significant(gflops / 1000)} TFLOP/s" if gflops >= 1000 else f"{significant(gflops)} GFLOP/s"


def rate_text(outcome: Outcome) -> str:
    gflops = outcome.gflops
    return f"{significant(outcome.rate('bytes') or 0)} GB/s" if gflops is None else flops_text(gflops)
