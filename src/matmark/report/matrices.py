"""Tells matrices apart: a file's versions, namesakes, and the published matrix from anything of its name."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from matmark.records.record import Record
from matmark.report.identity import plain_matrix_name
from matmark.report.words import listed, one_line

_SIZES = ["rows", "cols", "entries"]


def newest_versions(records: Sequence[Record]) -> tuple[list[Record], list[str]]:
    """Without the earlier versions of an edited file, which would count twice in a mean; and notes on the matrices."""

    def file_of(record: Record) -> tuple[str, str, str | None]:
        return record.run, record.device, record.case.origin

    dated = [
        (each.date, file_of(each), str(each.case.problem.get("sha256")))
        for each in records
        if each.case.origin and each.date
    ]
    newest = {file: sha256 for _, file, sha256 in sorted(dated)}
    kept, edited = [], set()
    for record in records:
        problem = record.case.problem
        if (sha256 := newest.get(file_of(record))) in (None, problem.get("sha256")):
            kept.append(record)
        else:
            edited.add(one_line(f"{problem['matrix']} ({str(sha256)[:8]})"))
    notes = [f"Only the version measured last counts, of {listed(sorted(edited))}."] * bool(edited)
    real = sorted(
        {
            one_line(str(each.case.problem["matrix"]))
            for each in kept
            if each.case.suite == "spmv" and "note" in each.facts
        }
    )
    return kept, notes + [f"Of the complex {listed(real)}, the real part is used."] * bool(real)


def with_titles(frame: pd.DataFrame, published: Sequence[Record]) -> pd.DataFrame:
    """`title` differs for each distinct matrix. A printed one has no hash, so its name and sizes say which it is."""
    hashes = frame["sha256"].fillna("").where(~frame["printed"], "").astype(str)
    frame = frame.fillna(
        dict(frame.groupby(["matrix", hashes])[_SIZES].transform("max").items())
    )  # a crash leaves none
    sizes = frame[_SIZES].fillna(0).itertuples(index=False, name=None)
    matrices = list(zip(map(plain_matrix_name, frame["matrix"]), sizes, hashes, strict=True))
    known = {(each.case.problem.get("matrix"), tuple(map(each.facts.get, _SIZES))) for each in published}
    shapes, versions_of_series = defaultdict(set), defaultdict(set)
    versions: dict[str, set[str]] = defaultdict(set)
    for series, (name, shape, sha256) in zip(frame["series"], matrices, strict=True):
        shapes[name].add(shape)
        versions[name] |= {sha256} - {""}
        versions_of_series[name, shape, series].add(sha256)
    repeated = {key[:2] for key, own in versions_of_series.items() if len(own) > 1}

    def title(name: str, shape: tuple[int, ...], sha256: str) -> str:
        mark = sha256[:8] or f"{shape[2]:,} entries"
        if (name, shape) in known:  # a download and a file of it differ in their hashes
            return f"{name} ({mark})" if sha256 and (name, shape) in repeated else name
        if any(name == each[0] for each in known):
            return f"{name} ({mark}; not the published matrix)"
        return name if len(versions[name]) < 2 and len(shapes[name]) < 2 else f"{name} ({mark})"

    titles = {matrix: one_line(title(*matrix)) for matrix in set(matrices)}
    return frame.assign(title=[titles[matrix] for matrix in matrices])
