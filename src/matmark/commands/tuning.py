"""`matmark tuning show` and `import`."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from matmark.devices import discovery
from matmark.errors import DeviceError
from matmark.records.precision import PRECISIONS, precision_rank
from matmark.report.words import one_line
from matmark.suites.xgemm import declaration as xgemm
from matmark.tuning.clblast_files import read_tuner_file
from matmark.tuning.database import Database, editing
from matmark.tuning.entry import Entry, as_text
from matmark.tuning.lookup import Lookup
from matmark.tuning.size_classes import SIZES


def _entry_lines(database: Database) -> Iterator[str]:
    entries = sorted(
        database.entries, key=lambda each: (each.kernel != xgemm.OWN, precision_rank(each.precision), each.size)
    )
    devices: list[Entry] = []
    for entry in entries:
        devices += [entry] * (not any(database.same_device(entry, known) for known in devices))
    for device in sorted(devices, key=lambda each: each.device):
        yield f"{device.device} ({', '.join(filter(None, [device.vendor, device.architecture]))})"
        for each in (entry for entry in entries if database.same_device(entry, device)):
            rate = f"{each.gflops:,.{0 if each.gflops >= 100 else 1}f} GFLOP/s" if each.gflops else ""
            owner = "yours" if each in database.own.entries else "shipped"
            note = f" ({each.note})" if each.note else ""
            yield (
                f"  {each.kernel:<14}{each.precision:<7}{each.size:>5}  {owner:<8}{each.state:<11}{rate:>15}  "
                f"{each.date:%Y-%m-%d}  {as_text(each.parameters)}{note}"
            )


def _answer_lines(database: Database) -> Iterator[str]:
    with contextlib.suppress(DeviceError):
        for number, device in enumerate(discovery.discover().devices):
            if device.has("opencl"):
                yield f"Device {number}, {device.card.model}, is answered at the level:"
                yield " " * 9 + "".join(f"{size:<14}" for size in SIZES)
                for precision, row in PRECISIONS.items():
                    if row.opencl_feature in ("", *device.features):
                        lookup = Lookup(database, device, xgemm.OWN, precision)
                        yield f"  {precision:<7}" + "".join(f"{lookup.answer(size).level:<14}" for size in SIZES)


def show(path: Path) -> None:
    database = Database.open(path)
    for line in (*_entry_lines(database), "", *_answer_lines(database), "", f"Your entries are kept in {path}."):
        print(one_line(line).rstrip())


def import_files(files: Sequence[Path], path: Path) -> None:
    """All of them, or none. Where several have a set for one place, the fastest is taken."""
    entries = sorted(map(read_tuner_file, files), key=lambda entry: entry.gflops or 0)
    with editing(path) as database:
        for entry in entries:
            database.put(entry)
    for entry in (each for each in entries if each in database.own.entries):
        print(one_line(f"{entry.device}, {entry.precision}, size class {entry.size}: imported, unverified."))
        print(f"  {as_text(entry.parameters)}")
        print(f"  It is used once it wins a search there: suites=xgemm precisions={entry.precision} sizes={entry.size}")
