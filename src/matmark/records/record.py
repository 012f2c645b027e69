"""A record: one case's outcome, with its raw samples and where it came from."""

from typing import Literal, Self

from pydantic import AwareDatetime, Field, PositiveFloat, model_validator

from matmark.errors import Status
from matmark.records.case import Case, Frozen, Scalar

FORMAT = 1
PUBLISHED_RUN = "published"
REPEAT_RUN = "reference-repeat"
OUT_OF_TIME = "the search's time ran out before it was built"  # the reason of a candidate that was never tried
BAD_STATUSES = ("wrong", "failed")


class Timing(Frozen):
    median_ms: PositiveFloat
    low_ms: PositiveFloat | None = None
    high_ms: PositiveFloat | None = None
    warm_ms: PositiveFloat
    samples_ms: list[float] = []
    clock: Literal["device", "host", "published"]


class Conditions(Frozen):
    """The device's state while a case was sampled."""

    lowest_clock_mhz: int | None = None
    memory_clock_mhz: int | None = None
    highest_power_w: float | None = None
    highest_temperature_c: int | None = None
    throttling: list[str] = []
    other_processes: int | None = None  # on a CPU, the cores that they took


class Outcome(Frozen):
    """What the runner found out about a case."""

    case: Case
    status: Status
    reason: str = ""
    timing: Timing | None = None
    facts: dict[str, Scalar] = {}
    conditions: Conditions | None = None

    @model_validator(mode="after")
    def _only_ok_has_a_time(self) -> Self:
        if (self.status == "ok") != (self.timing is not None):
            raise ValueError("a case has a time if, and only if, it is ok")
        if self.status != "ok" and not self.reason:
            raise ValueError("a case that is not ok needs a reason")
        return self

    @property
    def gflops(self) -> float | None:
        return self.rate("flops")

    def rate(self, amount: str, warm: bool = False) -> float | None:
        """Billions a second of the fact named `amount`."""
        if self.timing is None or amount not in self.facts:
            return None
        return float(self.facts[amount]) / (self.timing.warm_ms if warm else self.timing.median_ms) / 1e6


class Card(Frozen):
    """The processor that ran a case."""

    id: str
    model: str
    memory_bytes: int | None = None
    revision: str = ""
    # Only for a cluster target.
    host: str | None = None
    pci: str | None = None


class Record(Outcome):
    format: int = FORMAT
    run: str
    device: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$")  # becomes a folder's name
    card: Card
    driver: str = ""
    libraries: dict[str, str] = {}
    environment: str | None = None  # a hash of the conda pins, or of a cluster's shared packages
    job: str | None = None  # cases with the same one were timed together
    matmark: str = ""
    date: AwareDatetime | None = None

    @property
    def is_printed(self) -> bool:
        """Whether it was read from a report or a log, and not measured by matmark."""
        return self.timing.clock == "published" if self.timing else self.date is None
