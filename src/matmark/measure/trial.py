"""What a suite gives the runner for each case."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from matmark.devices.backend import Backend, Launch
from matmark.records.case import Case, Scalar

Facts = dict[str, Scalar]
SEED = 1


@dataclass(frozen=True)
class Trial:
    """A prepared case. Both checks run the kernel and raise Wrong; the second leaves the timed operands in place."""

    backend: Backend
    launch: Launch
    check_exact: Callable[[], None]
    check_close: Callable[[], Facts]
    facts: Facts = field(default_factory=dict)
    check_again: Callable[[], object] = lambda: None  # after it is timed
    is_timed_on_host: bool = False  # where the cost of launching is the subject
    also_timed: Mapping[str, Launch] = field(default_factory=dict)  # on the host's clock, each giving a fact in ms


class Bench(Protocol):
    """The operands that a group's cases share."""

    facts: Facts  # recorded for every case, whatever its status

    def prepare(self, case: Case) -> Trial: ...
