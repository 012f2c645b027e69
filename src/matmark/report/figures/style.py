"""One look for every figure, and one colour and marker for a card or a kernel wherever it appears."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import pandas as pd

from matmark.records.precision import PRECISIONS
from matmark.records.record import PUBLISHED_RUN
from matmark.report.cusp_log import kernel_rank
from matmark.report.series import is_shipped
from matmark.report.view import View

Look = dict[str, Any]
TEXT_POINTS, SMALL_POINTS = 7, 6.5
GREY = "#555555"
_SETTINGS: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # comes with Matplotlib, so every machine draws the same
    **dict.fromkeys(("font.size", "axes.titlesize", "axes.labelsize", "legend.fontsize"), TEXT_POINTS),
    **{f"{axis}tick.{name}": value for axis in "xy" for name, value in (("major.size", 0), ("major.pad", 2.5))},
    **{"axes.grid": True, "axes.axisbelow": True, "axes.edgecolor": "0.6", "axes.linewidth": 0.5},
    **{"axes.titlepad": 3, "axes.labelpad": 2, "grid.color": "0.9", "grid.linewidth": 0.5},
    **{"lines.linewidth": 0.9, "lines.markersize": 3.5, "lines.markeredgewidth": 0.7},
    "text.parse_math": False,  # a matrix may have dollar signs in its name
    "text.hinting": "no_hinting",  # or a PNG's text would be wider than it was measured
    "pdf.fonttype": 42,
    "svg.hashsalt": "matmark",
}
# Okabe and Ito's colours without their yellow, then Tol's muted ones. No two series differ by colour alone.
_BLUE, _VERMILION, _GREEN, _ORANGE, _PINK, _SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
_INDIGO, _WINE, _OLIVE, _TEAL, _PURPLE, _BLACK = "#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#000000"
_CARD_COLOURS = (_BLUE, _VERMILION, _GREEN, _ORANGE, _PINK, _SKY, _INDIGO, _WINE, _OLIVE, _BLACK, _TEAL, _PURPLE)
_MARKERS = "os^DvPX<>ph*8"
PRECISION_MARKERS = dict(zip(PRECISIONS, itertools.cycle("^osDvP")))
_PUBLISHED_GREYS = ("#444444", "#777777", "#000000", "#999999")
_KERNELS = {
    "xgemm": (_BLUE, "o"),
    **dict.fromkeys(("cublas", "numpy", "cusparse_csr", "scipy_csr"), (_BLACK, "s")),
    **{"auto": (_VERMILION, "o"), "fused": (_GREEN, "o"), "clblast": (_ORANGE, "v"), "clblast_tuned": (_GREEN, "^")},
    **{"xgemm_iris_pro_old": (_SKY, "X"), "xgemm_iris_pro_new": (_PINK, "P")},
    **{"cusparse_csr_alg2": ("#888888", "D"), "cusparse_sell": (_BLUE, "^"), "coo_flat": (_ORANGE, "v")},
    **{"csr_scalar": (_SKY, "<"), "csr_vector": (_GREEN, ">"), "dia": (_OLIVE, "X"), "ell": (_PINK, "P")},
    "hyb": (_INDIGO, "p"),
}
_OTHER_COLOURS, _OTHER_MARKERS = (_PURPLE, _WINE, _TEAL), "*hd8"


class Looks:
    def __init__(self, view: View) -> None:
        published = [each.name for each in view.series if each.run == PUBLISHED_RUN]
        # The reference comes first, so that a user's runs never change its colour.
        others = sorted(
            (each for each in view.series if each.run != PUBLISHED_RUN), key=lambda each: not is_shipped(each.run)
        )
        pairs = zip(others, itertools.cycle(_CARD_COLOURS), itertools.cycle(_MARKERS), strict=False)
        self.cards: dict[str, Look] = {
            each.name: {"color": colour, "marker": marker, **({"mfc": "white", "ls": "--"} if each.is_printed else {})}
            for each, colour, marker in pairs
        }
        for name, colour, marker in zip(published, itertools.cycle(_PUBLISHED_GREYS), itertools.cycle("sDv^")):
            self.cards[name] = {"color": colour, "marker": marker, "mfc": "white", "ls": "--"}
        unknown = {each.case.kernel for each in view.records if each.case.suite in ("spmv", "xgemm")}
        unknown = {kernel for kernel in unknown if kernel.removesuffix("_tex") not in _KERNELS}
        spare = zip(itertools.cycle(_OTHER_COLOURS), itertools.cycle(_OTHER_MARKERS))
        self._kernels = _KERNELS | dict(zip(sorted(unknown), spare, strict=False))

    def kernel(self, kernel: str, name: str = "") -> Look:
        """A `_tex` twin is hollow and dashed; the second of two back ends is half filled and dotted."""
        colour, marker = self._kernels.get(kernel) or self._kernels[kernel.removesuffix("_tex")]
        look: Look = {"color": colour, "marker": marker}
        if kernel not in self._kernels:
            look |= {"mfc": "white", "ls": "--"}
        if "(OpenCL)" in name:
            look |= {"fillstyle": "left", "mfcalt": "0.6", "ls": "-." if "ls" in look else ":"}
        return look

    def of_kernels(self, rows: pd.DataFrame) -> dict[str, Look]:
        """By their names in a legend, in its order."""
        kernels = set(zip(rows["kernel"], rows["name"], strict=True))
        return {
            name: self.kernel(kernel, name)
            for kernel, name in sorted(kernels, key=lambda each: (kernel_rank(each[0]), each))
        }


@contextlib.contextmanager
def drawing() -> Iterator[None]:
    """From Matplotlib's defaults, so that no matplotlibrc changes a figure."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a box stands in, and the CSV has the name
        yield
