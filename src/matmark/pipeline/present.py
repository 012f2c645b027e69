"""The jobs that turn records into tables, text reports, figures and the page. They need no device."""

import gc
import shutil
import sys
from pathlib import Path

from matmark.jobs.stopping import stopping_on_error
from matmark.locations import GALLERY, PAGE, RESULTS, SHIPPED_RESULTS
from matmark.pipeline import freshness
from matmark.records.store import Snapshot, Store
from matmark.report import graph_drawings, tables, text_reports
from matmark.report.selection import Selection


def _read_for_good(store: Store) -> Snapshot:
    """The collector would walk a large store's millions of objects again and again, and find nothing."""
    gc.disable()
    try:
        return store.read()
    finally:
        gc.freeze()
        gc.enable()


@stopping_on_error()
def build_tables(log: str, selection_json: str) -> None:
    store = Store(RESULTS, SHIPPED_RESULTS)
    state, snapshot = freshness.state(store, selection_json), _read_for_good(store)
    warnings = "".join(f"Passed over: {problem}\n" for problem in snapshot.problems)
    sys.stderr.write(warnings)
    Path(log).write_text(warnings, encoding="utf-8", errors="replace")
    records = snapshot.records
    files = tables.write_tables(records, RESULTS / "tables")
    files += text_reports.write_reports(records, RESULTS / "reports")
    files += graph_drawings.write_graphs(records, RESULTS / "reports")
    freshness.note_built(store, "tables", state, files)


@stopping_on_error()
def build_figures(log: str, selection_json: str) -> None:
    from matmark.report import figures
    from matmark.report.page import write_page
    from matmark.report.paper import paper_tables
    from matmark.report.view import View

    store, folder = Store(RESULTS, SHIPPED_RESULTS), RESULTS / "figures"
    state, snapshot = freshness.state(store, selection_json), _read_for_good(store)
    view = View(snapshot.records, Selection.model_validate_json(selection_json))
    sheets, for_papers = figures.sheets_of(view), paper_tables(view)
    files = figures.write_figures(sheets, folder)
    files += [path for table in for_papers for path in table.write(RESULTS / "tables/paper")]
    # The page is mailed, so it names no folder above results/.
    problems = [problem.removeprefix(f"{SHIPPED_RESULTS.parent}/") for problem in snapshot.problems]
    files.append(write_page(PAGE, view, sheets, folder, for_papers, problems))
    GALLERY.mkdir(parents=True, exist_ok=True)
    for sheet in sheets:  # Snakemake's report finds a figure's caption by its folder
        (GALLERY / sheet.layout.family).mkdir(exist_ok=True)
        shutil.copy(folder / f"{sheet.name}.png", GALLERY / sheet.layout.family)
    Path(log).write_text("".join(f"{path}\n" for path in files), encoding="utf-8", errors="replace")
    freshness.note_built(store, "figures", state, files)
