"""The append-only store: results/runs/RUN/DEVICE/SUITE/*.jsonl, with one record on each line."""

import codecs
import contextlib
import hashlib
import json
import os
import secrets
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import ValidationError

from matmark.records.absence import Absence, write_absences
from matmark.records.case import Case, CaseKey
from matmark.records.layers import Passes, layer_files, read_passes
from matmark.records.record import FORMAT, LONG_AGO, PUBLISHED_RUN, Record

Place = tuple[str, str, CaseKey]  # a run, a device and a case's key; the newest record of each counts
ProblemFields = Mapping[str, Mapping[str, type]]  # by suite, the fields that each of its problems must have
RecordVisitor = Callable[[Record], None]  # is shown every record that is read, and not only the newest

_TICK = timedelta(microseconds=1)  # the smallest step of a record's date
_MOST_PROBLEMS = 5  # that are named for one file


class RecordWriter:
    """Appends records to a file of its own, so that no two jobs or machines ever write to the same one.

    The file is named DATE-TOPIC-JOB.jsonl, where the topic says what the job measures, such as `single-NORMAL`.
    The records rank in the order in which they are appended, and none before `not_before`, whatever the clock says.
    """

    def __init__(
        self, results: Path, run: str, device: str, suite: str, not_before: datetime = LONG_AGO, topic: str = ""
    ) -> None:
        self._job = secrets.token_hex(4)
        self._next_moment = not_before
        self._written: list[Record] = []
        words = [f"{datetime.now(UTC):%Y%m%dT%H%M%S}", topic, self._job]
        stem = "-".join(word for word in words if word)
        self.path = results / "runs" / run / device / suite / f"{stem}.jsonl"

    def append(self, record: Record) -> None:
        """Writes a record through to the disk, whole or not at all."""
        ranks_at = self._next_moment if record.moment < self._next_moment else None
        record = record.model_copy(update={"job": self._job, "ranks_at": ranks_at})
        if record.date:
            self._next_moment = record.moment + _TICK
        unwritten = record.model_dump_json(exclude_none=True).encode() + b"\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab", buffering=0) as file:
            end = file.tell()
            try:
                while unwritten:
                    count = file.write(unwritten)
                    unwritten = unwritten[count:]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(end)  # a full disk must not leave half a record
                raise
        self._written.append(record)

    def list_cases(self) -> None:
        """Lists the written cases in a file beside the records, so that a comparison notices if any is lost."""
        if not self._written:
            return
        listing = Absence(
            date=self._written[0].moment,
            since=self._written[-1].date,
            reason=f"the file {self.path.name} is damaged, cut short or gone",
            cases=[record.case for record in self._written],
        )
        write_absences(self.path.parent, self.path.stem, [listing], "cases")


@dataclass
class Snapshot:
    """The newest record of each run, device and case, and what could not be read."""

    newest: dict[Place, Record] = field(default_factory=dict)
    files: dict[Place, str] = field(default_factory=dict)  # the name of each one's file
    problems: list[str] = field(default_factory=list)
    damaged: list[Path] = field(default_factory=list)  # the files that have those problems
    visit: RecordVisitor | None = None
    _last_of_origin: dict[tuple[str, str, str], Record] = field(default_factory=dict)  # by run, device and input file

    @property
    def records(self) -> list[Record]:
        """The newest records, without the failures of an input file that has since been mended."""
        records = []
        for record in self.newest.values():
            if record.status != "failed" or not self.has_later_version(record.run, record.device, record.case):
                records.append(record)
        return records

    @property
    def next_moment(self) -> datetime:
        """The earliest moment that ranks after every record."""
        return max((record.moment for record in self.newest.values()), default=LONG_AGO) + _TICK

    def add(self, record: Record, file_name: str = "") -> None:
        """Keeps a record, unless its case has a newer one."""
        if self.visit:
            self.visit(record)
        place = (record.run, record.device, record.case.key)
        if not _is_newer(record, self.newest.get(place)):
            return
        self.newest[place] = record
        self.files[place] = file_name
        if record.case.origin:
            origin = (record.run, record.device, record.case.origin)
            if _is_newer(record, self._last_of_origin.get(origin)):
                self._last_of_origin[origin] = record

    def has_later_version(self, run: str, device: str, case: Case) -> bool:
        """Says whether the case's input file was last measured with other contents.

        Only the contents' hash tells, since one file may be the input of several problems and suites.
        """
        last = self._last_of_origin.get((run, device, case.origin or ""))
        return last is not None and last.case.problem.get("sha256") != case.problem.get("sha256")


def _is_newer(record: Record, known: Record | None) -> bool:
    return known is None or record.moment >= known.moment


@dataclass(frozen=True)
class Store:
    """The records below a results folder."""

    results: Path
    shipped: Path | None = None  # another results folder, which lends its published figures and reference runs
    problem_fields: ProblemFields = field(default_factory=dict)  # a record that lacks one of them is damaged

    def run_folders(self) -> list[Path]:
        """Returns the folder of each run. That of the published figures is among them even if it does not exist."""
        folders = [self.results / PUBLISHED_RUN]
        folders += sorted((self.results / "runs").glob("[!.]*"))
        if self.shipped and self.shipped.resolve() != self.results.resolve():
            folders.append(self.shipped / PUBLISHED_RUN)
            folders += sorted((self.shipped / "runs").glob("reference*"))
        return folders

    def read(self, visit: RecordVisitor | None = None) -> Snapshot:
        """Reads every run."""
        snapshot = Snapshot(visit=visit)
        for run_folder in self.run_folders():
            _read_run(run_folder, _record_files(run_folder), snapshot, self.problem_fields)
        return snapshot

    def read_suite(
        self, run: str, device: str, suite: str, names: Collection[str] | None = None, topic: str = ""
    ) -> Snapshot:
        """Reads one suite of one device. An empty `suite` means all of them, and the device `.` every device.

        With `names`, it reads only the files so named, and those that a RecordWriter began with this `topic`.
        """
        run_folder = self.results / "runs" / run
        files = _record_files(run_folder / device / suite)
        if names is not None:
            wanted = set(names)
            files = [file for file in files if file.name in wanted or _topic_of(file) == topic]
        snapshot = Snapshot()
        _read_run(run_folder, files, snapshot, self.problem_fields)
        return snapshot

    def passes(self, problems: list[str]) -> Passes:
        """Reads the workloads' layers of every run's devices. A damaged file is added to `problems`."""
        passes = {}
        for run_folder in self.run_folders():
            for device_folder in sorted(run_folder.glob("[!.]*/")):
                own = read_passes(device_folder, problems)
                if own:
                    passes[run_folder.name, device_folder.name] = own
        return passes

    def digest(self) -> str:
        """Returns a hash that changes whenever a record or a file of layers is added or removed. It reads neither."""
        listing = []
        for run_folder in self.run_folders():
            for file in (*_record_files(run_folder), *layer_files(run_folder)):
                entry: list[object] = [str(file.relative_to(run_folder.parent))]
                if file.is_file():
                    status = file.stat()
                    entry += [status.st_size, status.st_mtime_ns]
                listing.append(entry)
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def read_folder(
    folders: list[Path],
    until: datetime | None = None,
    problem_fields: ProblemFields | None = None,
    visit: RecordVisitor | None = None,
) -> Snapshot:
    """Reads the records at any depth of any folders, as they stood at `until`."""
    snapshot = Snapshot(visit=visit)
    for folder in folders:
        for file in _record_files(folder):
            suite_folder = file.resolve().parent
            device = suite_folder.parent.name
            run = suite_folder.parent.parent.name
            for record in _read_file(file, snapshot, problem_fields or {}):
                if until and record.date and record.date > until:
                    continue
                if run and suite_folder.name == record.case.suite:  # it lies in a store, whose folders name it
                    record = _renamed(record, {"run": run, "device": device})
                snapshot.add(record, file.name)
    return snapshot


def _record_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*.json*") if file.suffix in (".json", ".jsonl"))


def stem_without_topic(file: Path) -> str:
    """Returns the stem that a job's file would have had with no topic."""
    return file.stem.replace(f"-{_topic_of(file)}-", "-")


def _topic_of(file: Path) -> str:
    """Returns what stands between the date and the job in a file's name."""
    return "-".join(file.stem.split("-")[1:-1])


def _read_run(run_folder: Path, files: Iterable[Path], snapshot: Snapshot, problem_fields: ProblemFields) -> None:
    for file in files:
        # The folders name the run and the device, so either is renamed by renaming its folder.
        folders = file.relative_to(run_folder.parent).parts[:-1]
        names = dict(zip(("run", "device"), folders, strict=False))
        for record in _read_file(file, snapshot, problem_fields):
            snapshot.add(_renamed(record, names), file.name)


def _renamed(record: Record, names: dict[str, str]) -> Record:
    if all(getattr(record, field_name) == name for field_name, name in names.items()):
        return record  # the usual case, and a copy is slow
    return record.model_copy(update=names)


def _read_file(file: Path, snapshot: Snapshot, problem_fields: ProblemFields) -> Iterator[Record]:
    """Yields a file's records, and notes in `snapshot` what cannot be read."""
    problems = []
    try:
        lines = lines_of(file)
    except OSError as error:
        lines = []
        problems.append(f"{file}: {error.strerror}")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = parse_record(line)
            _require_fields(record.case, problem_fields)
            yield record
        except ValueError as error:
            problems.append(f"{file}, line {number}: {error}")
    if len(problems) > _MOST_PROBLEMS:
        named = problems[: _MOST_PROBLEMS - 1]
        problems = [*named, f"{file}: {len(problems) - len(named)} more damaged lines"]
    if problems:
        snapshot.problems += problems
        snapshot.damaged.append(file)


def _require_fields(case: Case, problem_fields: ProblemFields) -> None:
    for name, kind in problem_fields.get(case.suite, {}).items():
        if not isinstance(case.problem.get(name), kind):
            raise ValueError(f"damaged record (a case of {case.suite} needs `{name}`)")


def lines_of(file: Path) -> list[bytes]:
    """Returns the text of each record: a line of a .jsonl file, or the whole of a .json file."""
    if not stat.S_ISREG(file.stat().st_mode):  # reading a pipe would never end
        raise OSError(0, "Not a file")
    content = file.read_bytes().removeprefix(codecs.BOM_UTF8)
    if file.suffix == ".json":
        return [content]
    return content.splitlines()


def parse_record(line: bytes) -> Record:
    """Returns the record on a line, or raises a ValueError that says what is wrong with it."""
    with contextlib.suppress(ValidationError):  # the quick way; the rest only finds the cause
        record = Record.model_validate_json(line)
        if "format" in record.model_fields_set and record.format <= FORMAT:
            return record
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("damaged record (not JSON)") from None
    version = fields.get("format") if isinstance(fields, dict) else None
    if not isinstance(version, int):
        raise ValueError("damaged record (no format version)")
    if version > FORMAT:
        raise ValueError(f"record of format {version}, but this matmark reads up to {FORMAT}; upgrade matmark")
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        field_name = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        raise ValueError(f"damaged record ({field_name}: {cause})") from None
