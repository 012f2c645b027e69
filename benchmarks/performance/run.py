"""One shipped run, and the look-ups in its tables that the performance page needs."""

import functools

import pandas as pd

from matmark.locations import SHIPPED_RESULTS
from matmark.outputs.figures import view_of
from matmark.outputs.tables import table
from matmark.records.layers import Passes
from matmark.records.record import PUBLISHED_RUN
from matmark.records.store import Store
from matmark.report.selection import Selection
from matmark.report.view import View
from matmark.suites.gemm.layers.table import layers_table
from matmark.verdicts.sides import read_side

_LARGE_MATRICES = (
    "sparcT1_core",
    "nw04",
    "ibmpg2t",
    "blogcatalog",
    "boyd2",
    "cont-300",
    "mdual",
    "cnr-2000",
    "z88_detail_tet4",
    "pyfr_aerofoil",
    "z88_piston_tet10",
)


def square(side: int) -> dict[str, int]:
    """Returns the columns of a square product, to look it up by."""
    return {"m": side, "n": side, "k": side}


def _kind_of(matrix: str) -> str:
    if matrix in _LARGE_MATRICES:
        return "large"
    return "generated" if ":" in matrix else "small"


class Run:
    """The records of a run that has one device."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.side = read_side(name, Store(SHIPPED_RESULTS))
        (self.records,) = self.side.devices.values()
        self._table = functools.cache(functools.partial(table, self.records))

    @functools.cached_property
    def passes(self) -> Passes:
        """The layers of the model that it measured."""
        run_device = (self.records[0].run, self.records[0].device)
        return {run_device: Store(SHIPPED_RESULTS).passes(problems=[])[run_device]}

    @functools.cached_property
    def layers(self) -> pd.DataFrame:
        """Its rows of the table `layers`."""
        return layers_table(self.records, self.passes)

    @functools.cached_property
    def view(self) -> View:
        """What its figures are drawn from: its records, and the published ones."""
        published = [record for record in Store(SHIPPED_RESULTS).read().records if record.run == PUBLISHED_RUN]
        return view_of([*self.records, *published], Selection(), passes=self.passes)

    def rows(self, suite: str, **equal: object) -> pd.DataFrame:
        """Returns the rows of a suite's table that have these values in these columns."""
        frame = self._table(suite)
        for column, value in equal.items():
            frame = frame[frame[column] == value]
        return frame

    def value(self, column: str, suite: str, kernel: str, **equal: object) -> float:
        """Returns a cell of the one such row, or NaN if the run lacks the case."""
        values = self.rows(suite, kernel=kernel, **equal)[column]
        return float(values.item()) if len(values) else float("nan")

    def tflops(self, suite: str, kernel: str, **equal: object) -> float:
        """Returns the cold rate of the one such row, or NaN."""
        return self.value("gflops", suite, kernel, **equal) / 1e3

    def spmv(self, kind: str) -> pd.DataFrame:
        """Returns `auto` beside cuSPARSE in SpMV, on one kind of real matrices in double."""
        return self._beside_cusparse("spmv", kind, precision="double", field="real")

    def spmm(self, precision: str, vectors: int) -> pd.DataFrame:
        """Returns `auto` beside cuSPARSE in SpMM, on the large matrices."""
        return self._beside_cusparse("spmm", "large", precision=precision, vectors=vectors)

    def _beside_cusparse(self, suite: str, kind: str, **equal: object) -> pd.DataFrame:
        """Returns `auto`'s rows on the `large`, `small` or `generated` matrices, by matrix.

        They also have the µs of `auto`, of cuSPARSE's best `csr` and of its `best` format, and the speed-ups over both.
        """
        rows = self.rows(suite, **equal)
        times = 1e3 * rows.pivot(index="matrix", columns="kernel", values="time_ms")
        cusparse = times.filter(like="cusparse")
        own = rows[rows["kernel"] == "auto"].set_index("matrix").sort_values("entries")
        own["auto"] = times["auto"]
        own["csr"] = cusparse.filter(like="cusparse_csr").min(axis=1)
        own["best"] = cusparse.min(axis=1)
        own["format"] = cusparse.idxmin(axis=1)
        own["over_csr"] = own["csr"] / own["auto"]
        own["over_best"] = own["best"] / own["auto"]
        return own[own.index.map(_kind_of) == kind]
