"""Tables of one device's matrices, and of what setting each kernel up costs."""

from collections.abc import Iterator

import pandas as pd

from matmark.records.rates import significant
from matmark.report.paper.table import PaperTable
from matmark.report.series import Series

_COUNTS = {"rows": "Rows", "entries": "Entries", "shortest_row": "Min", "longest_row": "Max"}
_COSTS = {"setup_ms": "ms", "setup_products": "Products", "pays_off_after": "Pays off"}
_OF_MATRICES = "Mean, and Min and Max where recorded, are of the rows' lengths. Entries count both triangles."
_OF_COSTS = (
    "Medians over the matrices. Products is the set-up over the kernel's own cold time. Pays off is the number of "
    "products after which it overtakes the library's best CSR kernel, on the matrices where it does; On counts those."
)


def matrix_tables(rows: pd.DataFrame, series: Series) -> Iterator[PaperTable]:
    rows = rows.assign(matrix=rows["title"], kernel=rows["name"], setup_products=rows["setup_ms"] / rows["time_ms"])
    data = rows.groupby("matrix")[[*_COUNTS, "cols", "row_deviation"]].max().dropna(subset="entries")
    if len(data := data.assign(mean_row=data["entries"] / data["rows"]).sort_values("entries")):
        counts = data[list(_COUNTS)].astype(float).dropna(axis=1, how="all")  # older records have no row lengths
        cells = counts.map("{:,.0f}".format).replace("nan", "–").rename(columns=_COUNTS)
        cells = cells.assign(Mean=data["mean_row"].astype(float).map("{:,.1f}".format)).reset_index(names="Matrix")
        title = f"The matrices on {series.name}"
        yield PaperTable(series, "matrices", title, cells, [_OF_MATRICES], data.reset_index())
    if len(data := rows.dropna(subset="setup_ms")[["precision", "matrix", "kernel", "time_ms", *_COSTS]]):
        costs = data[list(_COSTS)].astype(float).groupby([data["precision"], data["kernel"]], sort=False)
        cells = costs.median().map(significant).replace("nan", "–").rename(columns=_COSTS)
        cells["On"] = (costs["pays_off_after"].count().astype(str) + "/" + costs.size().astype(str)).to_numpy()
        cells = cells.assign(On=cells["On"].mask(cells["Pays off"] == "–", "–")).reset_index(names=["Prec.", "Kernel"])
        yield PaperTable(series, "setup", f"SpMV on {series.name}: the cost of setting up", cells, [_OF_COSTS], data)
