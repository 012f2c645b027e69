"""One look for every figure, and one colour and marker for a card or a kernel wherever it appears."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns

from matmark.records.precision import MODES, PRECISIONS
from matmark.report.cusp_log import kernel_rank
from matmark.report.selection import DEFAULT_BASELINES
from matmark.report.series import is_shipped
from matmark.report.view import View

SMALL_POINTS, GREY = 6.5, "#555555"
_SETTINGS: dict[Any, Any] = {
    **sns.axes_style("whitegrid"),
    "font.family": "DejaVu Sans",  # comes with Matplotlib, so every machine draws the same
    **dict.fromkeys(("font.size", "axes.titlesize", "axes.labelsize", "legend.fontsize"), 7),
    **dict.fromkeys(("axes.linewidth", "grid.linewidth", "lines.markeredgewidth"), 0.5),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    **{"axes.titlepad": 3, "grid.color": "0.9", "lines.linewidth": 0.9, "lines.markersize": 3.8},
    "text.parse_math": False,  # a matrix may have dollar signs in its name
    "text.hinting": "no_hinting",  # or a PNG's text would be wider than it was measured
    **{"legend.frameon": False, "legend.borderpad": 0, "legend.columnspacing": 1},
    "axes.titley": 1,  # or every format would measure the axes again to place it
    "pdf.fonttype": 42,
    "svg.hashsalt": "matmark",
}
# Okabe and Ito's colours without their yellow, then Tol's muted ones: both are for colour-blind readers.
BLUE, VERMILION, GREEN, ORANGE, PINK, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INDIGO, WINE, OLIVE, TEAL, PURPLE, BLACK = "#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#000000"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, INDIGO, WINE, OLIVE, BLACK, TEAL, PURPLE)
PRECISION_MARKERS = dict(zip(PRECISIONS, itertools.cycle("^osDvP")))
_KERNELS = {
    **{"cublas": (BLACK, "s"), "numpy": (BLACK, "s"), "cusparse_csr": (BLACK, "s"), "scipy_csr": (BLACK, "s")},
    **{"cublaslt": (ORANGE, "D"), "tuned": (BLUE, "o"), "cublas_emulated": ("#888888", "P")},
    **{"emulated_double": (VERMILION, "o"), "emulated_single": (VERMILION, "o"), "split_fp16": (GREEN, "^")},
    **{"narrow_fp16": (SKY, "<"), "narrow_bf16": (PINK, ">")},
    **{"xgemm": (BLUE, "o"), "auto": (VERMILION, "o"), "fused": (GREEN, "o"), "hyb": (INDIGO, "p")},
    **{"clblast": (ORANGE, "v"), "clblast_tuned": (GREEN, "^"), "coo_flat": (ORANGE, "v")},
    **{"xgemm_iris_pro_old": (SKY, "X"), "xgemm_iris_pro_new": (PINK, "P")},
    **{"cusparse_csr_alg2": ("#888888", "D"), "cusparse_sell": (BLUE, "^"), "cusparse_coo": (TEAL, "v")},
    **{"cusparse_csr_op": ("#888888", "P"), "cusparse_bsr": (PURPLE, "X")},
    **{"csr_scalar": (SKY, "<"), "csr_vector": (GREEN, ">"), "dia": (OLIVE, "X"), "ell": (PINK, "P")},
}
Look = tuple[str, str, Any]  # colour, marker and dashes


def by(column: str, looks: dict[str, Look]) -> dict[str, Any]:
    """As seaborn's `lineplot` takes them."""
    palette, markers, dashes = ({name: look[index] for name, look in looks.items()} for index in range(3))
    orders = {"hue_order": list(looks), "style_order": list(looks)}
    return {"hue": column, "style": column, "palette": palette, "markers": markers, "dashes": dashes, **orders}


def mode_colour(mode: str) -> str:
    return COLOURS[MODES.index(mode)]


def _cycled(names: Iterable[str], colours: Iterable[str], markers: str) -> dict[str, tuple[str, str]]:
    return dict(zip(names, zip(itertools.cycle(colours), itertools.cycle(markers)), strict=False))


def card_looks(view: View, rows: pd.DataFrame) -> dict[str, Any]:
    """The old cards are grey. The reference takes its colour first, so that a user's runs never change it."""
    old = [each.name for each in view.of_published.series]
    own = [each.name for each in sorted(view.series, key=lambda each: not is_shipped(each.run)) if each.name not in old]
    looks = _cycled(own, COLOURS, "os^DvPX<>ph*") | _cycled(old, ("#777777", "#BBBBBB", "#888888", "#444444"), "sDv^")
    return by("series", {name: (*looks[name], "") for name in rows["series"].unique()})


def kernel_looks(view: View, rows: pd.DataFrame) -> dict[str, Any]:
    """A `_tex` twin, and the second of two back ends, have the kernel's colour with another marker and dashes."""
    others = {each.case.kernel.removesuffix("_tex") for each in view.records if each.case.suite in DEFAULT_BASELINES}
    known = _cycled(sorted(others - set(_KERNELS)), (PURPLE, WINE, TEAL), "*hH8") | _KERNELS
    looks: dict[str, Look] = {}
    kernel_of = dict(zip(rows["name"], rows["kernel"], strict=True))
    for name, kernel in sorted(kernel_of.items(), key=lambda each: (kernel_rank(each[1]), each[0])):
        colour, marker = known[kernel.removesuffix("_tex")]
        variant = kernel.endswith("_tex") + 2 * ("(OpenCL)" in name)
        looks[name] = colour, (marker, "d", "h", "*")[variant], ("", (3, 1.5), (1, 1), (3, 1, 1, 1))[variant]
    return by("name", looks)


@contextlib.contextmanager
def drawing() -> Iterator[None]:
    """From Matplotlib's defaults, so that no matplotlibrc changes a figure."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a box stands in, and the CSV has the name
        yield
