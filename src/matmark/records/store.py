"""The append-only store: results/runs/<run>/<device>/<suite>/<date>-<id>.jsonl, one record a line."""

import codecs
import hashlib
import json
import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from matmark.records.case import CaseKey
from matmark.records.record import FORMAT, PUBLISHED_RUN, Record

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class RecordWriter:
    """Appends to a file of its own, so that no two jobs or machines ever write to the same one."""

    def __init__(self, results: Path, run: str, device: str, suite: str) -> None:
        name = f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}.jsonl"
        self.path = results / "runs" / run / device / suite / name

    def append(self, record: Record) -> None:
        line = record.model_dump_json(exclude_none=True).encode() + b"\n"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab", buffering=0) as file:
            end = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(end)  # a full disk must not leave half a record
                raise


@dataclass
class Snapshot:
    """The newest record of each run, device and key, and what could not be read."""

    newest: dict[tuple[str, str, CaseKey], Record] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add(self, record: Record) -> None:
        key = record.run, record.device, record.case.key
        known = self.newest.get(key)
        if known is None or (record.date or _LONG_AGO) >= (known.date or _LONG_AGO):
            self.newest[key] = record

    @property
    def records(self) -> list[Record]:
        return list(self.newest.values())


@dataclass(frozen=True)
class Store:
    results: Path
    shipped: Path | None = None  # another results folder, which lends its published figures and reference runs

    def _run_folders(self) -> list[Path]:
        folders = [self.results / PUBLISHED_RUN, *sorted((self.results / "runs").glob("[!.]*"))]
        if self.shipped and self.shipped.resolve() != self.results.resolve():
            folders += [self.shipped / PUBLISHED_RUN, *sorted((self.shipped / "runs").glob("reference*"))]
        return folders

    def _files(self, folders: list[Path], within: str = "") -> list[tuple[str, Path]]:
        return [(folder.name, path) for folder in folders for path in sorted((folder / within).rglob("[!.]*.jsonl"))]

    def read(self) -> Snapshot:
        return _snapshot(self._files(self._run_folders()))

    def read_suite(self, run: str, device: str, suite: str) -> Snapshot:
        return _snapshot(self._files([self.results / "runs" / run], f"{device}/{suite}"))

    def digest(self) -> str:
        """Changes whenever a record is added or removed."""
        files = self._files(self._run_folders())
        listing = [(run, path.name, (stat := path.stat()).st_size, stat.st_mtime_ns) for run, path in files]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def _snapshot(files: list[tuple[str, Path]]) -> Snapshot:
    snapshot = Snapshot()
    for run, path in files:
        for record in _read_file(path, snapshot.problems):
            # The folder names the run, so a run is renamed by renaming its folder.
            snapshot.add(record if record.run == run else record.model_copy(update={"run": run}))
    return snapshot


def _read_file(path: Path, problems: list[str]) -> Iterable[Record]:
    try:
        lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    except OSError as error:
        problems.append(f"{path}: {error.strerror}")
        return
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            yield _parse(line)
        except ValueError as error:
            problems.append(f"{path}, line {number}: {error}")


def _parse(line: bytes) -> Record:
    try:
        fields = json.loads(line)
    except ValueError:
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
        raise ValueError(f"damaged record ({'.'.join(map(str, first['loc']))}: {first['msg']})") from None
