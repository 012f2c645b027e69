"""One stored run, and the look-ups that the performance page needs."""

import pandas as pd

from matmark.locations import SHIPPED_RESULTS
from matmark.records.record import PUBLISHED_RUN
from matmark.records.store import Store
from matmark.report.comparison.sides import read_side
from matmark.report.selection import Selection
from matmark.report.tables import table
from matmark.report.view import View

TWELVE = 12


class Run:
    def __init__(self, name: str) -> None:
        self.side = read_side(name, Store(SHIPPED_RESULTS))
        (self.records,) = self.side.devices.values()
        published = (each for each in Store(SHIPPED_RESULTS).read().records if each.run == PUBLISHED_RUN)
        self.view = View([*self.records, *published], Selection())

    def rows(self, suite: str, **equal: object) -> pd.DataFrame:
        frame = table(self.records, suite)
        for column, value in equal.items():
            frame = frame[frame[column] == value]
        return frame

    def value(self, column: str, suite: str, kernel: str, **equal: object) -> float:
        """NaN if the run lacks the case."""
        values = self.rows(suite, kernel=kernel, **equal)[column]
        return float(values.item()) if len(values) else float("nan")

    def tflops(self, suite: str, kernel: str, **equal: object) -> float:
        return self.value("gflops", suite, kernel, **equal) / 1e3

    def spmv(self) -> pd.DataFrame:
        """`auto`'s rows in double, with cuSPARSE's times in µs."""
        rows = self.rows("spmv", precision="double")
        times = 1e3 * rows.pivot(index="matrix", columns="kernel", values="time_ms")
        own = rows[rows["kernel"] == "auto"].set_index("matrix")
        csr, best = (times.filter(like=name).min(axis=1) for name in ("cusparse_csr", "cusparse"))
        ratios = {"over_csr": csr / times["auto"], "over_best": best / times["auto"]}
        return own.assign(auto=times["auto"], csr=csr, sell=times["cusparse_sell"], **ratios)
