"""The whole workflow, with real kernels on the CPU."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from matmark.suites.catalog import SUITES
from matmark.suites.spmv.layouts.cusp import KERNEL_FORMATS
from tests.support.builders import record_files, table
from tests.support.paths import DATA, ROOT, rows_of

SMALL = """
device: cpu
sizes: 24,33x17x9
precisions: half,single
modes: NORMAL,FAST_TF32
tune_seconds: 1
sample_seconds: 0
sustain_seconds: 0.01
matrices: in
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, snakemake, cpu):
    folder = tmp_path_factory.mktemp("workflow")
    (folder / "config.yaml").write_text(SMALL)
    (folder / "in").mkdir()
    for name in ("wide.mtx", "decimal_comma.mtx"):
        shutil.copy(DATA / "cases" / name, folder / "in")
    return folder, snakemake(folder)


@pytest.fixture
def folder(first_run, tmp_path):
    return shutil.copytree(first_run[0], tmp_path / "copy")


def test_every_suite_is_measured_and_presented(first_run, reference):
    folder, done = first_run
    gemm = table(folder, "gemm").fillna({"mode": ""})
    assert set(zip(gemm["kernel"], gemm["precision"], gemm["mode"], gemm["status"], strict=True)) == {
        ("numpy", "single", "NORMAL", "ok"),
        ("cublas", "single", "FAST_TF32", "unsupported"),
        ("cublas", "half", "NORMAL", "unsupported"),
        ("split_fp16", "single", "", "unsupported"),
    }, done.stderr
    xgemm, tuning = table(folder, "xgemm"), table(folder, "tuning")
    assert set(xgemm.query("precision == 'half'")["status"]) == {"unsupported"}
    xgemm = xgemm.query("precision == 'single'")
    assert list(xgemm["kernel"]) == ["xgemm", "numpy", "xgemm", "xgemm_iris_pro_new", "xgemm_iris_pro_old", "numpy"]
    own = xgemm.query("kernel == 'xgemm'")
    assert set(own["parameters"]) == set(tuning.query("kernel == 'winner'")["parameters"].dropna())
    assert set(own["parameters_from"]) == {"device"}
    for suite, kernels in (("tensor", {"tiled"}), ("batched", {"fused", "split", "numpy"}), ("graphs", {"launches"})):
        assert set(table(folder, suite).query("status == 'ok'")["kernel"]) == kernels
    assert list(xgemm["gflops"]) == pytest.approx(list(2e-6 * xgemm["m"] * xgemm["n"] * xgemm["k"] / xgemm["time_ms"]))
    assert xgemm["time_ms"].between(xgemm["time_low_ms"], xgemm["time_high_ms"]).all()
    assert set(table(folder, "limits").query("status == 'ok'")["kernel"]) == {"copy", "read", "fma"}
    assert len(table(folder, "gemm", "published")) == 37
    assert len(table(folder, "gemm", "reference")) == sum(stored.case.suite == "gemm" for stored in reference) > 0
    for name in ("gemm", "gemm-error", "tensor", "xgemm", "batched", "graphs", "spmv-single", "spmv-double"):
        assert len(list((folder / "results/figures").glob(f"{name}.*"))) == 4
    assert not any("mathdefault" in path.read_text() for path in folder.glob("results/figures/*.svg"))
    (report,) = (folder / "results/reports/local").glob("*/spmv.txt")
    assert "Read matrix (wide) with shape (2,5) and 3 entries" in report.read_text()


def test_jobs_run_in_the_order_of_the_suites_and_the_settings(first_run):
    jobs = re.findall(r"measure_(\w+) device=\S+(?: precision=(\w+))?", first_run[1].stderr)
    by_default = [name for name, suite in SUITES.items() if suite.is_by_default and not suite.needs_setting]
    assert list(dict.fromkeys(suite for suite, _ in jobs)) == by_default
    assert [precision for suite, precision in jobs if suite == "gemm"] == ["half", "single", "single"]


def test_a_malformed_matrix_fails_the_run_but_costs_only_its_own_rows(first_run):
    folder, done = first_run
    assert done.returncode == 1
    spmv = table(folder, "spmv")
    assert list(spmv.query("matrix == 'wide' and status == 'ok'")["kernel"]) == [*KERNEL_FORMATS, "auto", "scipy_csr"]
    bad = spmv.query("matrix == 'decimal_comma'")
    assert set(bad["status"]) == {"failed"}
    assert bad["time_ms"].isna().all()
    cause = "decimal_comma.mtx, line 3: the value '1,5' is not a number"
    assert cause in bad["reason"].iloc[0]
    assert cause in done.stdout


def test_records_hold_no_path(first_run):
    content = b"".join(record_files(first_run[0]).values())
    assert b"sha256" in content
    assert not any(str(path).encode() in content for path in (first_run[0], ROOT, sys.prefix))


def test_the_next_run_retries_only_what_failed_and_the_one_after_nothing(folder, snakemake):
    before = record_files(folder)
    (folder / "in/decimal_comma.mtx").write_text((DATA / "cases/decimal_comma.mtx").read_text().replace(",", "."))
    few_figures = "--config", "figure_kernels=numpy"
    done = snakemake(folder, *few_figures)
    assert done.returncode == 0, done.stderr
    assert "14 of them new" in done.stdout
    after = record_files(folder)
    assert before.items() < after.items()
    figure_time = (folder / "results/figures/gemm.png").stat().st_mtime_ns
    done = snakemake(folder, *few_figures)
    assert (done.returncode, record_files(folder)) == (0, after)
    assert " 0 of them new" in done.stdout
    assert (folder / "results/figures/gemm.png").stat().st_mtime_ns == figure_time


def test_forcing_measures_again_and_keeps_the_old(folder, snakemake):
    before = record_files(folder)
    done = snakemake(folder, "-F", "--until", "tables", "--config", "suites=gemm", "precisions=single", "modes=normal")
    assert "4 cases, 4 of them new" in done.stdout
    assert before.items() < record_files(folder).items()


def test_figures_need_no_device_and_follow_the_store(folder, snakemake, tmp_path):
    for name in ("cupy", "pyopencl"):
        (tmp_path / f"{name}.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w'); raise ImportError")
    (folder / "results/runs/local").rename(folder / "results/runs/renamed")
    shutil.rmtree(folder / "in")
    before = record_files(folder)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}
    assert snakemake(folder, "figures", env=environment).returncode == 0
    assert (len(table(folder, "xgemm", "local")), len(table(folder, "xgemm", "renamed"))) == (0, 12)
    assert not list((folder / "results/reports").glob("local/*/*.txt"))
    assert record_files(folder) == before
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(
    "setting, message",
    [
        ("devcie=0", "did you mean 'device'"),
        ("matrices=absent.mtx", "matrices: no file or folder 'absent.mtx'"),
        ("device=99", "no device 99"),
    ],
)
def test_a_bad_setting_stops_the_run_before_any_job(tmp_path, snakemake, setting, message):
    done = snakemake(tmp_path, "--config", setting)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "results/runs").exists()


@pytest.mark.parametrize("arguments, measures", [("--until tables", True), ("tables all", True), ("figures -F", False)])
def test_whether_a_call_measures_depends_on_its_targets_alone(tmp_path, snakemake, arguments, measures):
    for seed in "012":
        settings = ("--config", "device=cpu", "suites=gemm", "kernels=numpy")
        done = snakemake(
            tmp_path, *arguments.split(), "--dry-run", *settings, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        assert ("measure_gemm" in done.stdout, done.returncode) == (measures, 0)


def test_a_relative_path_may_start_where_snakemake_was_called(tmp_path, snakemake):
    settings = ("--config", "device=cpu", "suites=spmv", "kernels=scipy_csr", "matrices=tests/data/cases/wide.mtx")
    done = snakemake(tmp_path, "--dry-run", *settings, env={**os.environ, "PWD": str(ROOT)})
    assert "measure_spmv" in done.stdout, done.stderr


def test_real_matrices_verify_or_are_refused(tmp_path, snakemake, shared, cpu):
    real = {row["file"].removesuffix(".mtx"): row for row in rows_of(shared / "matrices/real.tsv")}
    names = ["bayer10", "lp_e226", "young1c"]
    files = ",".join(str(shared / f"matrices/real/{name}.mtx") for name in names)
    done = snakemake(
        tmp_path,
        "--until",
        "tables",
        "--config",
        "device=cpu",
        "suites=spmv",
        "sample_seconds=0",
        "precisions=single",
        f"matrices={files}",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    spmv = table(tmp_path, "spmv")
    assert len(spmv) == 42
    untimed = spmv.query("status != 'ok' and field == 'real'")
    assert list(untimed[["matrix", "kernel", "status"]].itertuples(index=False, name=None)) == [
        ("bayer10", "dia", "refused"),
        ("bayer10", "dia_tex", "refused"),
    ]
    for row in spmv.itertuples():
        assert [row.rows, row.cols, row.entries] == [
            int(real[row.matrix][name]) for name in ("rows", "cols", "entries")
        ]
    complex_rows = spmv.query("field == 'complex'")
    assert set(complex_rows["matrix"]) == {"young1c"}
    assert set(complex_rows.query("status == 'ok'")["kernel"]) == {"auto", "scipy_csr"}
    assert set(complex_rows["status"]) == {"ok", "unsupported"}


def spmv_command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "matmark", "spmv", *map(str, arguments)], capture_output=True, text=True
    )


def test_the_spmv_command_prints_cusps_log(place):
    path = DATA / "cases/skew.mtx"
    done = spmv_command(path, f"--device={'cpu' if place[0].kind == 'cpu' else 0}", f"--backend={place[1]}")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("\nComputing SpMV with 'float' values.\n\nThere ")
    assert f': "{place[0].card.model}"\n' in done.stdout
    assert f"\n\nRead matrix ({path}) with shape (3,3) and 4 entries\n\n" in done.stdout
    results = [line for line in done.stdout.splitlines() if line.endswith("GB/s) [L2 error 0.000000]")]
    assert [line[:22] for line in results[:12]] == [f"\t{kernel:<20}:" for kernel in KERNEL_FORMATS]


def test_the_spmv_command_names_a_bad_file(cpu):
    done = spmv_command(DATA / "cases/zero_based.mtx", "--device=cpu")
    assert done.returncode == 2
    assert "zero_based.mtx, line 3" in done.stderr


def test_the_log_and_the_summary_are_short_and_trouble_comes_first(first_run):
    folder, done = first_run
    summary = (folder / "results/summary.txt").read_text().splitlines()
    assert len(summary) <= 15
    assert summary[2].split()[0] == "failed"
    assert len((done.stdout + done.stderr).splitlines()) < 120
    assert re.search(r"^\[\d+/\d+\] measure_gemm device=\S+ precision=half mode=NORMAL$", done.stderr, re.MULTILINE)
