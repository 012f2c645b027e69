"""What a run asked for and got no record of, kept so that a comparison can tell a lost case from one not asked for."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from pydantic import AwareDatetime, TypeAdapter

from matmark.records.case import Case, Frozen


class Absence(Frozen):
    date: AwareDatetime  # when the run began
    reason: str
    device: str = ""
    cases: list[Case] = []  # with none, the whole device
    host: str = ""  # in place of a device: every card of this host of a fleet, but for those in `present`
    present: list[str] = []


_ABSENCES = TypeAdapter(list[Absence])


def write_absences(run_folder: Path, name: str, absences: Sequence[Absence]) -> None:
    if absences:
        run_folder.mkdir(parents=True, exist_ok=True)
        (run_folder / f"{name}.absent").write_bytes(_ABSENCES.dump_json(list(absences), exclude_defaults=True))


def read_absences(run_folder: Path, problems: list[str]) -> list[Absence]:
    absences = []
    for file in sorted(run_folder.glob("[!.]*.absent")):
        with contextlib.suppress(OSError, ValueError):
            absences += _ABSENCES.validate_json(file.read_bytes())
            continue
        problems.append(f"{file}: damaged")
    return absences
