"""What a Snakemake user meets: targets, dry runs, the log and the summary."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.builders import on_card, record_files, table, write_records
from tests.support.paths import DATA, ROOT

SMALL = f"""
device: cpu
kernels: numpy,scipy_csr
precisions: single
modes: NORMAL
sizes: 16
matrices: {DATA / "cases/wide.mtx"}
sample_seconds: 0
sustain_seconds: 0
figure_runs: local
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "config.yaml").write_text(SMALL)
    return tmp_path


def measured_suites(folder):
    return {path.parent.name for path in record_files(folder)}


@pytest.fixture(scope="module")
def first_call(tmp_path_factory, snakemake):
    folder = tmp_path_factory.mktemp("gemm")
    (folder / "config.yaml").write_text(SMALL)
    return folder, snakemake(folder, "gemm")


@pytest.fixture
def after_gemm(first_call, tmp_path):
    """A copy of the folder in which the target `gemm` has been built, and that call."""
    folder, done = first_call
    return shutil.copytree(folder, tmp_path / "copy"), done


@pytest.mark.slow
def test_a_suites_name_measures_that_suite_and_builds_the_results(after_gemm, snakemake):
    folder, done = after_gemm
    assert (done.returncode, measured_suites(folder)) == (0, {"gemm"}), done.stderr
    assert "1 case, 1 of them new" in done.stdout
    assert list(table(folder, "gemm")["status"]) == ["ok"]
    assert "numpy" in (folder / "results/figures/gemm.csv").read_text()
    assert "1 of them new" in snakemake(folder, "gemm", "-R", "gemm", "--until", "tables").stdout


@pytest.mark.slow
def test_a_table_as_a_target_has_its_cases_measured_even_if_the_file_exists(folder, snakemake):
    assert snakemake(folder, "results/tables/spmv.csv", "--config", "measure=false").returncode == 0
    assert (measured_suites(folder), len(table(folder, "spmv"))) == (set(), 0)
    assert snakemake(folder, "results/tables/spmv.csv").returncode == 0
    assert (measured_suites(folder), list(table(folder, "spmv")["kernel"])) == ({"spmv"}, ["scipy_csr"])
    assert "Nothing to be done" in snakemake(folder, "results/tables/spmv.csv").stderr


@pytest.mark.slow
def test_a_figure_as_a_target_has_its_cases_measured(folder, snakemake):
    done = snakemake(folder, "results/figures/spmv-single.pdf")
    assert (done.returncode, measured_suites(folder)) == (0, {"spmv"}), done.stderr
    assert (folder / "results/figures/spmv-single.pdf").read_bytes().startswith(b"%PDF")
    assert "no figure 'spmv-half'. They give: spmv-single" in snakemake(folder, "results/figures/spmv-half.pdf").stderr


@pytest.mark.slow
@pytest.mark.parametrize("first", ["figures", "gemm"])
def test_a_file_target_beside_another_leaves_nothing_stale_and_fails_nothing(after_gemm, snakemake, first):
    folder, _ = after_gemm
    done = snakemake(folder, first, "results/figures/spmv-single.pdf", "results/tables/gemm.csv")
    assert done.returncode == 0, done.stderr
    assert list(table(folder, "spmv")["status"]) == ["ok"]
    assert "scipy_csr" in (folder / "results/index.html").read_text()
    assert not list(folder.rglob("*.absent"))


@pytest.mark.parametrize("flag, suite", [("--until", "gemm"), ("--omit-from", "spmv")])
def test_until_and_omit_from_take_a_suites_name(folder, snakemake, flag, suite):
    listed = snakemake(folder, "-n", flag, suite).stdout
    assert ("measure_gemm " in listed, "measure_spmv " in listed) == (True, False)


@pytest.mark.parametrize(
    "target, setting, message",
    [
        ("results/tables/gemm.csv", "suites=spmv", "the settings ask for no case of gemm"),
        ("results/jobs/card/gemm/single/NORMAL.done", "suites=gemm", "the settings give no job with the output"),
    ],
)
def test_a_file_that_nothing_is_measured_for_says_why(folder, snakemake, target, setting, message):
    assert message in snakemake(folder, target, "-n", "--config", setting).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("gemm --config kernels=scipy_csr sizes=set:deepbench-device", 1, "nothing to measure: `suites`"),
        ("gemm burn_in --config kernels=*", 1, "burn_in runs only with the setting `burn_in_minutes`"),
        ("gemm spmv --config kernels=numpy", 0, "the settings ask for no case of spmv"),
    ],
)
def test_other_suites_cases_do_not_hide_that_a_target_has_none(folder, snakemake, arguments, status, message):
    done = snakemake(folder, "-n", *arguments.split())
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def test_with_measure_false_no_target_measures(folder, snakemake):
    done = snakemake(folder, "all", "gemm", "-n", "--config", "measure=false", "figure_runs=auto")
    assert (done.returncode, "figures" in done.stdout, "measure_" in done.stdout) == (0, True, False)


@pytest.mark.slow
def test_a_dry_run_lists_the_jobs_the_same_each_time_and_writes_nothing(tmp_path, snakemake, cpu):
    settings = "device=cpu", "matrices=generated:fem,suitesparse:Boeing/pwtk", f"cache={tmp_path / 'cache'}"
    runs = [snakemake(tmp_path, "-n", "--config", *settings, env=os.environ | {"PYTHONHASHSEED": s}) for s in "01"]
    assert runs[0].stdout == runs[1].stdout
    assert f"measure_gemm device={cpu.card.id} precision=single mode=FAST_TF32\n" in runs[0].stdout
    assert re.search(r"measure_spmv device=\S+ precision=double matrix=pwtk-[0-9a-f]{6}\n", runs[0].stdout)
    assert [path.name for path in tmp_path.iterdir()] == [".snakemake"]


@pytest.mark.slow
def test_an_old_receipt_hides_no_work_and_a_run_keeps_its_name_as_typed(folder, snakemake):
    for run in ("local", "007"):
        done = snakemake(folder, "gemm", "--until", "tables", "--config", f"run={run}", "figure_runs=auto")
        assert f"run '{run}'\n  1 case, 1 of them new" in done.stdout


@pytest.mark.slow
def test_two_calls_can_share_a_folder_and_a_device(folder):
    command = [sys.executable, "-m", "snakemake", "gemm", "spmv", "--cores", "1", "-d", folder, "--until", "tables"]
    options = {"cwd": ROOT, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    calls = [subprocess.Popen([*command, "--config", f"run={run}", "figure_runs=auto"], **options) for run in "ab"]
    outputs = [call.communicate(timeout=300)[0] for call in calls]
    assert [(call.returncode, "2 of them new" in output) for call, output in zip(calls, outputs, strict=True)] == [
        (0, True)
    ] * 2, outputs


@pytest.mark.slow
def test_another_workflows_key_gets_one_line(folder, snakemake):
    done = snakemake(folder, "-n", "--config", "samples=samples.tsv", "units=units.tsv")
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if "samples" in line] == [
        "matmark: these keys are not matmark's, and are left alone: 'samples', 'units'"
    ]


CANNOT_BUILD = """
import sys
if "matmark.measure.worker_main" in sys.orig_argv:
    import pyopencl
    make = pyopencl.Program.__init__
    pyopencl.Program.__init__ = lambda self, context, source: make(self, context, "#error unknown target CPU 'generic'")
"""


@pytest.mark.slow
def test_a_platform_that_lists_a_device_and_cannot_build_is_the_summarys_first_line(folder, snakemake, cpu):
    (folder / "sitecustomize.py").write_text(CANNOT_BUILD)
    arguments = "spmv", "--until", "tables", "--config", "kernels=auto,scipy_csr"
    snakemake(folder, *arguments, env=os.environ | {"PYTHONPATH": str(folder)})
    first = (folder / "results/summary.txt").read_text().splitlines()[0]
    assert first.startswith(f"Our kernels did not run on {cpu.card.id}: ")
    assert "matmark install-pocl" in first and "unknown target CPU" in first and "linker" not in first
    assert list(table(folder, "spmv")["status"]) == ["unsupported", "ok"]
    assert "2 cases, 1 of them new: 2 ok" in snakemake(folder, *arguments).stdout


WRONG_PLUGIN = """
from matmark import plugin

@plugin.spmv("forgetful", backend="host")
def forgetful(device, matrix, x, y):
    return lambda: device.array(y).fill(0)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        "results/tables/spmv.csv",
        "results/figures/spmv-single.pdf",
        "--omit-from figures",
        "spmv --until tables",
        "--until measure_spmv",
    ],
)
def test_any_call_that_measures_a_wrong_case_exits_1_and_keeps_its_files(folder, snakemake, arguments):
    (folder / "wrong.py").write_text(WRONG_PLUGIN)
    settings = "suites=spmv", "plugins=wrong.py", "kernels=forgetful,scipy_csr"
    done = snakemake(folder, *arguments.split(), "--config", *settings)
    assert (done.returncode, "1 ok, 1 wrong" in done.stdout) == (1, True), done.stderr
    if arguments.startswith("results/"):
        assert (folder / arguments).exists()


OTHER_WORKFLOW = """
import matmark

configfile: "config.yaml"

module benchmarks:
    snakefile: matmark.snakefile()
    config: config

use rule * from benchmarks as matmark_*

rule mine:
    input: "results/tables/spmv.csv"
    output: touch("mine.txt")

rule plot_spmv:
    output: touch("plot.txt")

onsuccess:
    print("their handler")
"""


@pytest.mark.slow
@pytest.mark.parametrize("kernel, status", [("forgetful", 1), ("scipy_csr", 0)])
def test_another_workflow_that_asks_for_a_table_gets_the_verdict(folder, snakemake, kernel, status):
    (folder / "wrong.py").write_text(WRONG_PLUGIN)
    (folder / "Snakefile").write_text(OTHER_WORKFLOW)
    rules = "mine", "plot_spmv", "--omit-from", "plot_spmv"  # which is not our suite's rule
    settings = "suites=spmv", "plugins=wrong.py", f"kernels={kernel}"
    done = snakemake(folder, "--snakefile", folder / "Snakefile", *rules, "--config", *settings)
    assert done.returncode == status, done.stderr
    assert list(table(folder, "spmv")["kernel"]) == [kernel]
    assert ("1 wrong" if status else "their handler") in done.stdout


def test_a_jobs_output_is_a_target(folder, snakemake, cpu):
    jobs = f"results/jobs/{cpu.card.id}/gemm"
    done = snakemake(folder, f"{jobs}/double/NORMAL.done", "--config", "precisions=single,double")
    assert (done.returncode, "1 case, 1 of them new: 1 ok" in done.stdout) == (0, True), done.stderr
    (content,) = record_files(folder).values()
    assert b'"precision":"double"' in content
    assert not list(folder.rglob("*.absent"))
    done = snakemake(folder, f"{jobs}/double/NORMAL.done")
    assert (done.returncode, f"such as {jobs}/single/NORMAL.done" in done.stderr) == (1, True)


@pytest.mark.slow
def test_the_tables_wait_for_a_job_that_is_a_target(folder, snakemake, cpu):
    done = snakemake(folder, "tables", f"results/jobs/{cpu.card.id}/gemm/single/NORMAL.done", "--rulegraph")
    numbers = {rule: number for number, rule in re.findall(r'(\d+)\[label = "(\w+)"', done.stdout)}
    assert f"{numbers['measure_gemm']} -> {numbers['tables']}" in done.stdout


@pytest.mark.slow
def test_a_figure_as_a_target_changes_no_other_file(folder, snakemake, reference):
    def contents():
        files = [file for part in ("figures", "tables", "reports") for file in (folder / "results" / part).rglob("*.*")]
        return {file.name: file.read_bytes() for file in [*files, folder / "results/index.html"]}

    sparse = [record for record in reference if "generated:" in str(record.case.problem.get("matrix"))]
    write_records(
        folder / "results", on_card([record for record in sparse if record.case.precision == "double"], "card")
    )
    settings = "--config", "measure=false"
    assert snakemake(folder, "figures", *settings).returncode == 0
    before = contents()
    done = snakemake(folder, "results/figures/speedups-double.pdf", *settings, "figure_kernels=auto")
    assert done.returncode == 0, done.stderr
    after = contents()
    assert after.keys() == before.keys()
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {f"speedups-double.{ending}" for ending in ("pdf", "svg", "png", "csv")}
