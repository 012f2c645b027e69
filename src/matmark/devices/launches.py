"""Launches that have more than one algorithm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matmark.devices.backend import Launch
from matmark.records.case import Scalar

Facts = dict[str, Scalar]  # to record


@dataclass(frozen=True)
class Reporting:
    """A launch that chooses its algorithm from the operands, and can say afterwards which it took."""

    launch: Launch
    facts: Callable[[], Facts]

    def __call__(self) -> None:
        self.launch()


@dataclass(frozen=True)
class Algorithm:
    launch: Launch
    facts: Facts


@dataclass(frozen=True)
class Algorithms:
    """A launch with alternatives, in the library's order of preference. It is itself the first of them."""

    suggested: Sequence[Algorithm]

    def __call__(self) -> None:
        self.suggested[0].launch()
