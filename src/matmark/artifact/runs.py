"""Copies the records that the figures show, without the names of a cluster's hosts.

An artifact is published, so a run, a device or a matrix that its author has left out of the figures stays out of it.
"""

import contextlib
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from matmark.artifact.recipe import Files
from matmark.locations import RESULTS, SHIPPED_RESULTS
from matmark.records.absence import Absence, read_absences
from matmark.records.record import PUBLISHED_RUN, REPEAT_RUN, Record
from matmark.records.store import Store, lines_of, parse_record, stem_without_topic
from matmark.report.selection import Selection

_RUNS_IN_THE_WHEEL = (PUBLISHED_RUN, "reference", REPEAT_RUN, "reference-h200")
_RECORD_SUFFIXES = (".json", ".jsonl", ".cases", ".layers")  # not .site, which describes a cluster's node
# Found in the text, so that every other byte of a record stays, and a damaged line gives away no host either.
_HOST = re.compile(rb'(?P<key>"host"\s*:\s*")(?P<text>[^"\n]+)')
_REASON = re.compile(rb'(?P<key>"reason"\s*:\s*")(?P<text>(?:[^"\\\n]|\\.)+)')
_NAME = re.compile(rb"[\w-]+(?:\.[\w-]+)*")
_ABSENCES = TypeAdapter(list[Absence])
_ABSENT_REASON = "it was asked for, and gave no record"  # in place of Slurm's words, which name nodes and partitions


def run_files(store: Store, selection: Selection, shown: Sequence[Record]) -> Files:
    """Returns the files of the `shown` records and their earlier measurements, with `host-1` and so on for the hosts.

    The runs that matmark ships stay out.
    """
    records: Files = {}
    absences: dict[Path, list[Absence]] = {}
    for folder in store.run_folders():
        devices = {record.device for record in shown if record.run == folder.name}
        if not devices or _is_shipped(folder):
            continue
        place = RESULTS / PUBLISHED_RUN if folder.name == PUBLISHED_RUN else RESULTS / "runs" / folder.name
        within_run = selection.within(folder.name)
        records |= _device_files(folder, place, devices, within_run)
        listed = read_absences(folder, problems=[])
        if within_run.figure_devices:
            listed = [absence for absence in listed if absence.device in devices]
        absences[place] = _of_shown_matrices(listed, within_run)

    aliases = _aliases(records, absences)
    files = {name: _with_aliases(content, aliases) for name, content in records.items()}
    for place, listed in absences.items():
        if listed:
            anonymous = [_anonymous(absence, aliases) for absence in listed]
            files[str(place / "all.absent")] = _ABSENCES.dump_json(anonymous, exclude_defaults=True)
    return files


def _device_files(run_folder: Path, place: Path, devices: Collection[str], selection: Selection) -> Files:
    """Returns these devices' files under their names in `place`, less what they hold of hidden matrices."""
    files: Files = {}
    for device in devices:
        for file in (run_folder / device).rglob("[!.]*"):
            if file.suffix not in _RECORD_SUFFIXES or not file.is_file():
                continue
            packed = place / file.relative_to(run_folder)
            content = file.read_bytes()
            if selection.figure_matrices and file.suffix != ".layers":
                # A job is named after the first of its matrices, and a list of cases quotes its file's name.
                packed = packed.with_stem(stem_without_topic(file))
                content = _without_hidden_matrices(file, selection)
                content = content.replace(os.fsencode(file.stem), os.fsencode(packed.stem))
            if content:
                files[str(packed)] = content
    return files


def _without_hidden_matrices(file: Path, selection: Selection) -> bytes:
    """Returns what a file holds of the chosen matrices. What is damaged goes too, since it may name any."""
    if file.suffix == ".cases":
        try:
            listed = _of_shown_matrices(_ABSENCES.validate_json(file.read_bytes()), selection)
        except ValidationError:
            return b""
        return _ABSENCES.dump_json(listed, exclude_defaults=True) if listed else b""

    kept = []
    for line in lines_of(file):
        with contextlib.suppress(ValueError):
            if selection.shows_matrix_of(parse_record(line).case):
                kept.append(line + b"\n")
    return b"".join(kept)


def _of_shown_matrices(absences: Sequence[Absence], selection: Selection) -> list[Absence]:
    kept = []
    for absence in absences:
        cases = [case for case in absence.cases if selection.shows_matrix_of(case)]
        if cases or not absence.cases:  # one with no cases stands for a whole device
            kept.append(absence.model_copy(update={"cases": cases}))
    return kept


def _is_shipped(folder: Path) -> bool:
    return folder.name in _RUNS_IN_THE_WHEEL and folder.resolve().is_relative_to(SHIPPED_RESULTS.resolve())


def _aliases(records: Files, absences: dict[Path, list[Absence]]) -> dict[bytes, bytes]:
    hosts: set[bytes] = set()
    for content in records.values():
        hosts.update(match["text"] for match in _HOST.finditer(content))
    for listed in absences.values():
        hosts.update(absence.host.encode() for absence in listed if absence.host)
    return {host: b"host-%d" % number for number, host in enumerate(sorted(hosts), 1)}


def _with_aliases(content: bytes, aliases: dict[bytes, bytes]) -> bytes:
    def in_reason(reason: re.Match[bytes]) -> bytes:
        return reason["key"] + _NAME.sub(lambda name: aliases.get(name[0], name[0]), reason["text"])

    if not aliases:
        return content
    content = _HOST.sub(lambda host: host["key"] + aliases[host["text"]], content)
    return _REASON.sub(in_reason, content)


def _anonymous(absence: Absence, aliases: dict[bytes, bytes]) -> Absence:
    host = aliases.get(absence.host.encode(), b"").decode()
    return absence.model_copy(update={"host": host, "reason": _ABSENT_REASON})
