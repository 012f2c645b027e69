"""The jobs that turn records into tables, text reports and figures. They need no device."""

import sys
from pathlib import Path

from matmark.locations import RESULTS, SHIPPED_RESULTS
from matmark.pipeline import freshness
from matmark.pipeline.stopping import stopping_on_error
from matmark.records.store import Store
from matmark.report import graph_drawings, tables, text_reports


@stopping_on_error()
def build_tables(log: str) -> None:
    store = Store(RESULTS, SHIPPED_RESULTS)
    state, snapshot = freshness.state(store), store.read()
    warnings = "".join(f"Passed over: {problem}\n" for problem in snapshot.problems)
    sys.stderr.write(warnings)
    Path(log).write_text(warnings, encoding="utf-8", errors="replace")
    files = tables.write_tables(snapshot.records, RESULTS / "tables")
    files += text_reports.write_reports(snapshot.records, RESULTS / "reports")
    files += graph_drawings.write_graphs(snapshot.records, RESULTS / "reports")
    freshness.note_built(store, "tables", state, files)


@stopping_on_error()
def build_figures(log: str) -> None:
    from matmark.report import figures

    store = Store(RESULTS, SHIPPED_RESULTS)
    state = freshness.state(store)
    files = figures.write_figures(store.read().records, RESULTS / "figures")
    Path(log).write_text("".join(f"{path}\n" for path in files), encoding="utf-8")
    freshness.note_built(store, "figures", state, files)
