import re

import pytest
from conftest import ROOT

from matmark.errors import SettingsError
from matmark.pipeline.config_file import read_config
from matmark.report.columns import SUITE_COLUMNS, columns_of
from matmark.settings import Settings, parse_settings
from matmark.sparse import inputs


def test_the_shipped_config_holds_the_defaults():
    config = read_config(ROOT / "config.yaml")
    assert set(config) == set(Settings.model_fields)
    assert parse_settings(config) == Settings()


def test_the_docs_name_every_setting_and_column():
    assert set(Settings.model_fields) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/settings.md").read_text()))
    columns = {name for suite in SUITE_COLUMNS for name in columns_of(suite)}
    assert columns <= set(re.findall(r"`(\w+)`", (ROOT / "docs/results.md").read_text()))


@pytest.mark.parametrize(
    "key, value, expected",
    [
        ("device", 0, ["0"]),
        ("device", "1, 0,1", ["1", "0"]),
        ("device", ["0", "CPU"], ["0", "cpu"]),
        ("precisions", "Double,HALF", ["half", "double"]),
        ("modes", ["fast_tf32"], ["FAST_TF32"]),
        ("sizes", 64, [(64, 64, 64)]),
        ("sizes", "2X3x4,5", [(2, 3, 4), (5, 5, 5)]),
        ("kernels", "CSR_*", ["csr_*"]),
        ("matrices", ["a,b.mtx"], ["a,b.mtx"]),
        ("matrices", "a.mtx, b.mtx", ["a.mtx", "b.mtx"]),
        ("backend", "OpenCL", "opencl"),
        ("run", 580, "580"),
        ("tune_seconds", 0, 0),
        ("run", None, "local"),
    ],
)
def test_forms_of_a_value(key, value, expected):
    assert getattr(parse_settings({key.upper(): value}), key) == expected


@pytest.mark.parametrize(
    "key, value, message",
    [
        ("devcie", 0, "unknown setting 'devcie'; did you mean 'device'"),
        ("precisions", "singel", "precisions: .*did you mean 'single'"),
        ("modes", "TF32", "modes: .*did you mean 'FAST_TF32'"),
        ("kernels", "csr_vectr", "kernels: .*did you mean 'csr_vector'"),
        ("suites", [], "suites: the list is empty"),
        ("device", -1, "device: '-1' is not a device"),
        ("sizes", "12x12", "sizes: .*N or MxNxK"),
        ("sizes", 0, "sizes: .*the least is 1"),
        ("sizes", 10**6, "sizes: .*too large"),
        ("run", "../x", "run: "),
        ("run", "Published", "run: .*old reports"),
        ("run", 580.10, "run: .*read as a number"),
        ("tune_seconds", -1, "tune_seconds: .*greater than or equal to 0"),
        ("case_seconds", "nan", "case_seconds: "),
    ],
)
def test_a_bad_setting_is_named(key, value, message):
    with pytest.raises(SettingsError, match=message):
        parse_settings({key: value})


def test_files_folders_globs_and_generators(tmp_path):
    for name, content in {
        "a/x.mtx": "1",
        "b/x.mtx": "2",
        "b/y [1].MTX.gz": "3",
        "b/notes.txt": "",
        "b/._x.mtx": "",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    found = inputs.resolve(["b", "*/x.mtx", "b/y [1].MTX.gz", "Generated:FEM:0.50", "generated:fem:1"], [tmp_path])
    assert [each.name for each in found] == ["x", "y [1]", "x", "generated:fem:0.5", "generated:fem"]
    assert len({each.sha256 for each in found}) == 5


@pytest.mark.parametrize(
    "entry, message",
    [
        ("pwkt.mtx", "no file or folder 'pwkt.mtx'; did you mean 'pwtk.mtx'"),
        ("empty", "holds no .mtx"),
        ("generated:poison", "did you mean 'poisson5pt'"),
        ("generated:fem:0", "positive number"),
        ("generated:fem:1e9", "32-bit"),
    ],
)
def test_a_bad_matrix_entry_is_named(tmp_path, entry, message):
    (tmp_path / "pwtk.mtx").touch()
    (tmp_path / "empty").mkdir()
    with pytest.raises(SettingsError, match=f"matrices: .*{message}"):
        inputs.resolve([entry], [tmp_path])
