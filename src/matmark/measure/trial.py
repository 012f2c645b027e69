"""What a suite gives the runner for each case: launches, their operands and the right answers, as data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from matmark.devices.backend import Backend, Buffer, Launch
from matmark.measure.contents import Answer
from matmark.measure.values import Values
from matmark.records.case import Case, Scalar

Facts = dict[str, Scalar]
SEED = 1
SIGNS, TIMED = "±1 operands", "the timed operands"


@dataclass(frozen=True)
class Operand:
    name: str
    backend: Backend
    buffer: Buffer
    values: Values  # written before each launch; NaN for an output that is not read


@dataclass(frozen=True)
class Product:
    name: str  # of its operands, for a reason
    launch: Launch
    inputs: Sequence[Operand]
    output: Operand
    answer: Callable[[int], Answer]  # after so many launches in a row


@dataclass(frozen=True)
class Trial:
    """A prepared case."""

    backend: Backend
    exact: Callable[[], Iterable[Product]]  # each is run once, before the timed one
    timed: Product
    facts: Facts = field(default_factory=dict)
    describe: Callable[[], Facts] = dict  # more facts; called while the output holds the verified variant 0
    read_bytes: int = 0  # the least that a launch must read
    is_narrowed: bool = False  # whether it may round its inputs to 16 bits
    is_timed_on_host: bool = False  # where the cost of launching is the subject
    also_timed: Mapping[str, Launch] = field(default_factory=dict)  # on the host's clock, each giving a fact in ms
    also_check: Callable[[], None] = lambda: None  # with every result
    move_inputs: Launch = lambda: None  # before each sample, to other memory


class Bench(Protocol):
    """The operands that a group's cases share."""

    facts: Facts  # recorded for every case, whatever its status

    def prepare(self, case: Case) -> Trial: ...
