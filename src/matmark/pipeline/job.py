"""Carries out one order: measures what is still pending, and appends the records."""

import math
import time
from datetime import UTC, datetime
from pathlib import Path

from matmark import __version__
from matmark.devices.lock import card_lock
from matmark.measure.group import Group
from matmark.measure.runner import Runner
from matmark.pipeline.order import RESULTS, Ledger, Order
from matmark.pipeline.progress import Progress
from matmark.records.record import Outcome, Record
from matmark.records.store import RecordWriter, Store
from matmark.tuning import winner
from matmark.tuning.search import Search


def as_record(order: Order, outcome: Outcome) -> Record:
    device, backend = order.device, outcome.case.backend
    return Record(
        **dict(outcome),
        run=order.run,
        device=order.label,
        card=device.card_for(backend),
        driver=device.stacks[backend].driver,
        libraries=device.stacks[backend].libraries,
        matmark=__version__,
        date=datetime.now(UTC),
    )


def _measure(order: Order, groups: list[Group], runner: Runner, writer: RecordWriter, progress: Progress) -> None:
    total = sum(len(group.cases) for group in groups)
    outcomes = (outcome for group in groups for outcome in runner.measure(group))
    for count, outcome in enumerate(outcomes, 1):
        writer.append(as_record(order, outcome))
        progress.outcome(f"{count}/{total}", outcome)


def _tune(order: Order, runner: Runner, writer: RecordWriter, progress: Progress) -> None:
    started = time.monotonic()

    def log(outcome: Outcome) -> None:
        writer.append(as_record(order, outcome))
        progress.outcome(f"{time.monotonic() - started:.0f}/{order.tune_seconds:g} s", outcome)

    largest_size = max(round(math.prod(size) ** (1 / 3)) for size in order.request.sizes)
    log(Search(runner, order.request.precisions[0], log).run(order.tune_seconds, largest_size))


def carry_out(order: Order, results: Path, progress: Progress) -> None:
    with card_lock(order.device, on_wait=lambda: progress.say("waiting for another job to finish on this device")):
        # Looked up under the lock: another run may have measured some of it meanwhile.
        groups = Ledger(Store(results)).pending(order)
        writer = RecordWriter(results, order.run, order.label, order.suite)
        with Runner(order.device, order.budget, progress.step) as runner:
            if order.suite != winner.SUITE:
                _measure(order, groups, runner, writer, progress)
            elif groups:
                _tune(order, runner, writer, progress)


def run_job(order_file: str, receipt: str, log: str) -> None:
    """Wrong and failed cases are records like any other, so the job succeeds and the tables get built."""
    order = Order.model_validate_json(Path(order_file).read_bytes())
    carry_out(order, RESULTS, Progress(f"{order.label} {order.suite}", Path(log)))
    Path(receipt).touch()
