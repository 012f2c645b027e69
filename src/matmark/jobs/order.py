"""An order: all that one job needs. It travels as a file, so that nothing a user wrote passes through a shell."""

from matmark.devices.info import DeviceInfo
from matmark.measure.group import Budget
from matmark.records.case import Case, Frozen
from matmark.records.record import BAD_STATUSES, Record
from matmark.suites.request import Request
from matmark.suites.xgemm import tunable_kernels
from matmark.tuning.size_classes import size_class
from matmark.tuning.subject import TUNING, Subject


class Task(Frozen):
    """One suite's share of the work, for any device."""

    run: str
    suite: str
    name: str
    request: Request
    budget: Budget
    tune_seconds: float
    trusts_shipped: bool = False  # a size class with a shipped entry for this very model is not searched
    forced: bool = False
    # Set where planning cannot see the job's drivers and libraries: it names the software instead.
    environment: str | None = None

    def on(self, device: DeviceInfo, label: str = "") -> "Order":
        task = {name: getattr(self, name) for name in Task.model_fields}
        return Order(**task, device=device, label=label or device.card.id)


class Order(Task):
    device: DeviceInfo
    label: str  # the folder, and the tables' `device`

    @property
    def subjects(self) -> list[Subject]:
        """What an order of the xgemm suite has parameters for."""
        kernels = tunable_kernels(self.request)
        return [Subject(self.device, kernel, precision) for precision in self.request.precisions for kernel in kernels]

    @property
    def size_classes(self) -> list[int]:
        return sorted({size_class(m, n) for m, n, _ in self.request.sizes})

    def _has_same_software(self, record: Record, case: Case) -> bool:
        if self.environment:
            return record.environment == self.environment
        stack = self.device.stacks[case.backend]
        return (record.driver, record.libraries) == (stack.driver, stack.libraries)

    def is_current(self, record: Record | None, case: Case) -> bool:
        """Whether `record` still answers `case`."""
        if record is None or record.status in BAD_STATUSES:
            return False
        if record.case.source_hash != case.source_hash:
            return False
        if record.status == "ok" and not self.device.has(case.backend):
            return True  # a back end that is broken today does not undo what it measured
        if self.environment and record.facts.get("short_of_memory"):
            return False  # the next allocation may have more, or a card that nobody else holds
        if not self._has_same_software(record, case):
            return False
        if case.suite == TUNING:
            return self.tune_seconds <= float(record.facts.get("tune_seconds", 0))
        if record.timing and (record.case.sustain_seconds or 0) < (case.sustain_seconds or 0):
            return False
        skipped_at = float(record.facts.get("case_seconds", self.budget.case_seconds))
        return record.case.parameters == case.parameters and self.budget.case_seconds <= skipped_at
