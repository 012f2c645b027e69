"""The `fetch` job: downloads the named matrices, for nodes that have no network."""

import json
from pathlib import Path

from matmark.jobs.stopping import stopping_on_error
from matmark.pipeline.plan import locate_matrices
from matmark.settings import parse_settings
from matmark.sparse.inputs import SUITESPARSE


@stopping_on_error()
def fetch_matrices(wanted_json: str, log: str) -> None:
    wanted = json.loads(wanted_json)
    matrices = locate_matrices(parse_settings(wanted["settings"]), list(map(Path, wanted["bases"])))
    lines = [f"{each.name} is in {each.source}\n" for each in matrices if SUITESPARSE in each.name]
    report = "".join(lines) or "No matrix needs downloading.\n"
    Path(log).write_text(report, encoding="utf-8", errors="replace")
    print(report, end="")
