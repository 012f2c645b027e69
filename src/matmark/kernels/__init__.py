"""Kernel sources, and the launchers that benchmarks, the tuner and the Python functions share."""
