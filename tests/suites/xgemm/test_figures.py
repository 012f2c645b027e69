"""The figure `xgemm` tells its kernels apart, and leaves the Iris Pro's to a figure of their own."""

import itertools

import pytest
from matplotlib.colors import rgb_to_hsv, to_rgb

from matmark.suites.catalog import SUITES
from matmark.suites.xgemm.defaults import IRIS_PRO
from tests.support.reports import drawn, legend_of, sheet_of


def look_alike(one, other):
    """Tol's purple and wine do: their hues are 20 degrees apart, and they are about as strong and as bright."""
    hue, saturation, brightness = abs(rgb_to_hsv(to_rgb(one)) - rgb_to_hsv(to_rgb(other)))
    return min(hue, 1 - hue) < 25 / 360 and saturation < 0.4 and brightness < 0.4


@pytest.fixture(scope="module")
def single(reference):
    return [record for record in reference if record.case.suite == "xgemm" and record.case.precision == "single"]


def test_every_kernel_and_three_plugins_have_colours_far_apart(single):
    kernels = {kernel.name for kernel in SUITES["xgemm"].kernels} - {*IRIS_PRO, "numpy"}  # numpy replaces cublas
    kernels |= {"first", "second", "third"}
    timed = next(record for record in single if record.timing)
    records = [timed.model_copy(update={"case": timed.case.model_copy(update={"kernel": name})}) for name in kernels]
    keys = legend_of(drawn(sheet_of(records, "xgemm")))
    assert set(keys) == kernels
    for one, other in itertools.combinations(keys, 2):
        assert not look_alike(keys[one].get_color(), keys[other].get_color()), (one, other)


def test_the_iris_pros_kernels_have_a_figure_of_their_own(single):
    assert not set(sheet_of(single, "xgemm").data["kernel"]) & set(IRIS_PRO)
    data = sheet_of(single, "xgemm-iris-pro").data
    assert data.groupby("m")["kernel"].agg(list).to_dict() == {side: [*IRIS_PRO, "xgemm"] for side in (1024, 4000)}
