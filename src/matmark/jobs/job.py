"""Carries out one order: measures what is still pending, and appends the records."""

from datetime import UTC, datetime
from pathlib import Path

from matmark import __version__
from matmark.devices import discovery
from matmark.devices.lock import card_lock
from matmark.errors import DeviceError
from matmark.jobs.ledger import Ledger
from matmark.jobs.order import Order
from matmark.jobs.progress import Progress
from matmark.jobs.stopping import stopping_on_error
from matmark.locations import RESULTS
from matmark.measure.runner import Runner
from matmark.records.record import Outcome, Record
from matmark.records.store import RecordWriter, Store
from matmark.tuning.subject import TUNING


def as_record(order: Order, outcome: Outcome) -> Record:
    device, backend = order.device, outcome.case.backend
    return Record(
        **dict(outcome),
        run=order.run,
        device=order.label,
        card=device.card_for(backend),
        driver=device.stacks[backend].driver,
        libraries=device.stacks[backend].libraries,
        environment=order.environment,
        matmark=__version__,
        date=datetime.now(UTC),
    )


def _measure(order: Order, ledger: Ledger, runner: Runner, writer: RecordWriter, progress: Progress) -> None:
    groups = ledger.pending(order)
    total = sum(len(group.cases) for group in groups)
    outcomes = (outcome for group in groups for outcome in runner.measure(group))
    for count, outcome in enumerate(outcomes, 1):
        earlier = ledger.record(order, outcome.case)
        not_tried = outcome.status == "skipped" or not order.device.has(outcome.case.backend)
        # Under -F, a case that was not even tried must not hide a time that still holds.
        if not (not_tried and earlier and earlier.timing and order.is_current(earlier, outcome.case)):
            writer.append(as_record(order, outcome))
        progress.outcome(f"{count}/{total}", outcome)


def carry_out(order: Order, results: Path, progress: Progress) -> None:
    with card_lock(order.device, on_wait=lambda: progress.say("waiting for another job to finish on this device")):
        # Looked up under the lock: another run may have measured some of it meanwhile.
        ledger = Ledger(Store(results))
        writer = RecordWriter(results, order.run, order.label, order.suite)
        with Runner(order.device, order.budget, progress.step) as runner:
            if order.suite != TUNING:
                _measure(order, ledger, runner, writer, progress)
            else:
                from matmark.jobs.tuning_job import tune  # imports NumPy, which other jobs need not wait for

                tune(order, ledger, runner, lambda outcome: writer.append(as_record(order, outcome)), progress)


def _as_seen_from_here(order: Order) -> Order:
    """A conda environment has other libraries and OpenCL platforms than the process that planned."""
    for device in discovery.discover().devices:
        if device.card.id == order.device.card.id:
            return order.on(device)
    raise DeviceError(f"{order.device.card.model} is not visible from the conda environment; run without --sdm conda")


def run_job(order_file: str, receipt: str, log: str) -> None:
    """Wrong and failed cases are records like any other, so the job succeeds and the tables get built."""
    with stopping_on_error():
        order = Order.model_validate_json(Path(order_file).read_bytes())
        if order.environment:
            order = _as_seen_from_here(order)
        carry_out(order, RESULTS, Progress(f"{order.label} {order.suite}", Path(log)))
        Path(receipt).touch()
