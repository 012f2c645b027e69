"""Named sets and files of shapes: the cases that they give, their share of the roofline, and their figure."""

import csv

import pandas as pd
import pytest

from matmark.devices.info import Stack
from matmark.errors import SettingsError
from matmark.outputs import tables
from matmark.outputs.figures import view_of
from matmark.records.case import Case
from matmark.report.selection import Selection
from matmark.report.speedups import speedups_of
from matmark.settings import parse_settings
from matmark.suites.catalog import SUITES, label_of
from matmark.suites.dense.sizes import named_sets
from tests.support.builders import as_gpu, job_on, record, request, table
from tests.support.reports import headlines_of, sheets_of


@pytest.fixture
def card(cpu):
    return as_gpu(cpu, stacks=cpu.stacks | {"cuda": Stack()})


def cases(device, suite="gemm", **settings):
    return [case for group in job_on(device, suite, **settings).groups() for case in group.cases]


def test_the_sets_are_the_published_ones(shared):
    with (shared / "shapes.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    wanted = {(row["set"], *(int(row[side]) for side in "mnk"), row["transposes"]) for row in rows}
    assert sorted((name, *size[:4]) for name, sizes in named_sets().items() for size in sizes) == sorted(wanted)


def test_a_set_brings_its_transposes_and_normal_operands_and_a_shape_counts_once(card):
    found = cases(card, sizes="set:Llama,set:llama", precisions="single", kernels="cublas")
    assert len(found) == 120
    assert {(case.transposes, case.operands, case.problem["mode"]) for case in found} == {("NT", "normal", "NORMAL")}
    twice = cases(card, sizes="set:deepbench-training", precisions="bf16", kernels="cublas", transposes="TT")
    assert len({case.shape for case in twice}) == len(twice) < 160
    assert {case.transposes for case in twice} == {"TT"}
    with pytest.raises(SettingsError, match="set:llama"):
        parse_settings({"sizes": "set:lama"})


def test_the_defaults_are_the_reports_experiment_and_the_narrow_types_at_4096(card):
    found = [case for case in cases(card) if case.problem["mode"]]
    old = [case for case in found if case.precision in ("half", "single", "double")]
    assert {(case.kernel, case.transposes, case.operands) for case in old} == {("cublas", "NN", "report")}
    assert len(old) == 9 * 5
    narrow = [case for case in found if case not in old]
    assert {(label_of(case), case.transposes) for case in narrow} == {
        ("cublas bf16 NORMAL 4096", "NN"),
        ("cublaslt bf16 NORMAL 4096", "NN"),
        ("cublaslt fp8 NORMAL 4096", "NT"),
        ("cublaslt fp8 FAST_ACCUM 4096", "NT"),
        ("cublas int8 NORMAL 4096", "NT"),
        ("cublaslt int8 NORMAL 4096", "NT"),
    }
    assert list(SUITES["xgemm"].jobs(request(suite="xgemm"))) == [("half",), ("single",), ("double",)]
    assert [case.kernel for case in cases(card, kernels="cublaslt", precisions="half", modes="NORMAL", sizes=64)] == [
        "cublaslt"
    ]


def test_a_file_may_give_transposes(tmp_path):
    (file := tmp_path / "shapes.csv").write_text("M;N;K;Transposes\n1;2;3;nt\n4;5;6;\n")
    assert [size[:4] for size in parse_settings({"sizes": f"@{file}"}).sizes] == [(1, 2, 3, "NT"), (4, 5, 6, "")]
    file.write_text("M,N,K,transposes\n1,2,3,yes\n")
    with pytest.raises(SettingsError, match="line 2: transposes is 'yes'"):
        parse_settings({"sizes": f"@{file}"})


def gemm(precision, shape, time_ms, kernel="cublas", suite="gemm", **problem):
    problem = dict(zip("mnk", shape, strict=True)) | problem | ({"mode": "NORMAL"} if suite == "gemm" else {})
    case = Case(suite=suite, backend="cuda", kernel=kernel, precision=precision, problem=problem)
    return record(time_ms, case=case, facts={"flops": 2 * shape[0] * shape[1] * shape[2]})


def limit(kernel, precision, **facts):
    return record(1.0, case=Case(suite="limits", backend="cuda", kernel=kernel, precision=precision), facts=facts)


def test_a_skinny_product_is_judged_by_bandwidth_and_a_square_one_by_the_tensor_cores():
    limits = (
        limit("read", "single", bytes=10**9),
        limit("fma", "single", flops=10**9),
        limit("tensor_peak", "bf16", flops=4 * 10**10),
    )
    products = [
        gemm("bf16", shape, time_ms, operands="normal")
        for shape, time_ms in (((1, 1000, 1000), 0.004), ((1000,) * 3, 0.2))
    ]
    others = gemm("single", (1000,) * 3, 4.0), gemm("half", (1000,) * 3, 1.0)
    rows = tables.table([*limits, *products, *others], "gemm").set_index(["precision", "m"])
    assert rows.loc[("bf16", 1), ["beta", "gbps", "peak_share"]].tolist() == pytest.approx([0, 501, 0.501])
    assert rows.loc[("bf16", 1000), "peak_share"] == pytest.approx(0.25)
    assert rows.loc[("single", 1000), ["beta", "gbps", "peak_share"]].tolist() == pytest.approx([0.5, 4, 0.5])
    assert pd.isna(rows.loc[("half", 1000), "peak_share"])


def test_a_square_of_another_call_is_no_part_of_a_set_and_shapes_without_a_time_are_counted():
    llama = [gemm("bf16", size[:3], 1.0, transposes="NT", operands="normal") for size in named_sets()["llama"]]
    llama[0] = llama[0].model_copy(update={"status": "unsupported", "timing": None})
    squares = [
        gemm("bf16", (8192,) * 3, 0.1, operands="normal"),
        gemm("fp8", (8192,) * 3, 0.1, transposes="NT", operands="normal"),
    ]
    drawn = sheets_of([*llama, *squares])["shapes"].data
    assert (set(drawn["set"]), set(drawn["precision"])) == ({"set:llama"}, {"bf16"})
    assert sorted(zip(drawn["m"], drawn["n"], drawn["k"], strict=True)) == sorted(member.case.shape for member in llama)
    assert "on 119 of 120 shapes" in headlines_of([*llama, *squares])["shapes"]


def test_an_emulation_has_no_share_of_a_roof_that_it_does_not_use():
    native = gemm("single", (1000,) * 3, 1.0)
    case = native.case.model_copy(update={"kernel": "emulated_single", "problem": native.case.problem | {"mode": ""}})
    limits = limit("read", "single", bytes=10**9), limit("fma", "single", flops=10**10)
    rows = tables.table([*limits, native, native.model_copy(update={"case": case})], "gemm")
    assert rows["peak_share"].isna().tolist() == [False, True]


def test_a_plugin_with_short_sums_is_named_so():
    peer, mine = (gemm("bf16", (8, 8, 8), 1.0, kernel, "xgemm", operands="normal") for kernel in ("cublas", "mine"))
    mine = mine.model_copy(
        update={"case": mine.case.model_copy(update={"plugin": "a.py"}), "facts": mine.facts | {"accumulator_bits": 8}}
    )
    assert "with sums of only 8 bits" in headlines_of([peer, mine])["plugin"]
    assert speedups_of(view_of([peer, mine], Selection()), "xgemm")["name"].tolist() == ["mine (8-bit sums)"]


def test_a_speed_up_is_over_the_faster_library_on_the_same_operands():
    times = {
        ("cublas", "normal"): 3.0,
        ("cublaslt", "normal"): 2.0,
        ("cublas", "uniform"): 0.1,
        ("mine", "normal"): 1.0,
    }
    records = [
        gemm("bf16", (8, 8, 8), time_ms, kernel, "xgemm", operands=operands)
        for (kernel, operands), time_ms in times.items()
    ]
    assert speedups_of(view_of(records, Selection()), "xgemm")["speedup"].tolist() == [2]


@pytest.mark.slow
def test_one_command_turns_a_file_of_shapes_into_a_table_and_a_figure(cpu, snakemake, tmp_path):
    (tmp_path / "shapes.csv").write_bytes(b"\xef\xbb\xbfLayer,M,N,K\r\nq,16,256,512\r\no,96,64,128\r\nv,16,256,512\r\n")
    done = snakemake(
        tmp_path,
        "--config",
        "suites=gemm",
        "precisions=bf16",
        "kernels=numpy",
        "sizes=@shapes.csv",
        "figure_runs=local",
        "sample_seconds=0",
        "sustain_seconds=0",
    )
    assert done.returncode == 0, done.stderr
    rows = table(tmp_path, "gemm")
    assert rows[["m", "status", "beta", "operands"]].to_numpy().tolist() == [
        [96, "ok", 0, "normal"],
        [16, "ok", 0, "normal"],
    ]
    assert (rows["peak_share"] > 0).all() and "on 2 shapes" in done.stdout
    assert sorted(pd.read_csv(tmp_path / "results/figures/shapes.csv")["m"]) == [16, 96]
