"""What the artifact holds, and what it keeps private. tests/workflow/test_artifact.py runs its commands."""

import csv
import hashlib
import io
import json
import shutil
import tarfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from matmark.artifact import packing
from matmark.artifact.pins import as_installed
from matmark.artifact.recipe import recipe_of
from matmark.errors import MatmarkError
from matmark.planning.plan import Plan
from matmark.planning.selection_check import check_selection
from matmark.plugin.listing import list_kernels
from matmark.records.absence import Absence, read_absences, write_absences
from matmark.records.case import Case
from matmark.records.store import RecordWriter, Store
from matmark.settings import parse_settings
from matmark.settings.config_file import read_config
from matmark.sparse.inputs import file_sha256
from matmark.sparse.locating import Locator
from matmark.suites.xgemm.tuning.database import Database, editing
from tests.support.builders import on_card, record, spmv_record, write_records
from tests.support.paths import DATA

PLUGIN = """
import helper
from matmark import plugin

@plugin.spmv("mine", backend="host", sources=["../common/a.h", "linked.h"], libraries=["built.so", "numpy"])
def mine(device, matrix, x, y): ...
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder in a home folder. Nothing is drawn, and the shipped runs are not read."""
    folder = tmp_path / "homes/alice/paper"
    folder.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(folder.parent))
    monkeypatch.chdir(folder)
    monkeypatch.setattr(packing, "build_figures", lambda selection: [])
    monkeypatch.setattr(packing, "SHIPPED_RESULTS", None)
    write_records(folder / "results", [spmv_record("generated:fem")])
    return folder


def pack(**settings):
    """Returns the archive's files by their names."""
    packing.write_artifact(recipe_of([settings], [Path.cwd()]), Path("artifact.tar.gz"))
    with tarfile.open("artifact.tar.gz") as archive:
        return {member.name.removeprefix("artifact/"): archive.extractfile(member).read() for member in archive}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def assert_lacks(files, *secrets):
    for secret in secrets:
        assert [name for name, content in files.items() if secret in name or secret.encode() in content] == []


def test_another_folder_gives_the_same_archive_with_no_owner_or_date(folder, monkeypatch):
    pack()
    other = folder.with_name("other")
    shutil.copytree(folder / "results", other / "results", copy_function=shutil.copyfile)
    monkeypatch.chdir(other)
    pack()
    content = (folder / "artifact.tar.gz").read_bytes()
    assert content == (other / "artifact.tar.gz").read_bytes()
    assert content[3:8] == bytes(5), "gzip's header has no name and no date"
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        headers = {(member.uid, member.gid, member.uname, member.gname, member.mtime) for member in archive}
    assert headers == {(0, 0, "", "", 946684800)}


def test_private_settings_and_other_runs_stay_out(folder, tmp_path, monkeypatch):
    write_records(folder / "results", [spmv_record("prototype", run="unpublished")])
    write(folder.parent, {"shapes.csv": "m,n,k\n8,16,32\n"})
    files = pack(
        figure_runs="local",
        figure_width="229.5pt",
        sizes=f"64,@{folder.parent}/shapes.csv",
        sample_seconds=0.25,
        cache="~/cache",
        database="~/tuning.json",
        mirrors="https://mirror.invalid",
        targets={"a100": {"account": "grant42"}},
        measure=False,
        token="hunter2",
    )
    assert_lacks(files, "alice", "unpublished", "prototype", "mirror.invalid", "grant42", "hunter2")

    unpacked = write(tmp_path / "unpacked", files)
    selection = parse_settings(read_config(unpacked / "config.yaml")).selection
    assert selection == parse_settings({"figure_runs": "local", "figure_width": "229.5pt"}).selection
    monkeypatch.chdir(unpacked / "again")
    again = parse_settings(read_config(Path("config.yaml")))
    assert [size[:3] for size in again.sizes] == [(64, 64, 64), (8, 16, 32)]
    assert (again.run, again.suites, again.measure, again.sample_seconds) == ("again", ["spmv"], True, 0.25)
    assert [note for note in again.ignored(again.suites) if "`sizes`" not in note] == []


def test_hidden_devices_and_matrices_stay_out(folder, tmp_path):
    shutil.rmtree(folder / "results")
    shown = spmv_record("public")
    hidden = spmv_record("secret")
    for topic, records in [("double-secret-and-1-more-f71e62", [shown, hidden]), ("secret", [hidden])]:
        writer = RecordWriter(folder / "results", "local", "card-1", "spmv", topic=topic)
        for stored in records:
            writer.append(stored)
        writer.list_cases()
    write(folder / "results/runs/local", {"card-1/spmv/cut.jsonl": '{"case":{"problem":{"matrix":"secret'})
    write_records(folder / "results", on_card([shown], "prototype"))
    write_records(folder / "results", on_card([spmv_record("other", run="draft")], "prototype"))
    lost = [
        Absence(date=shown.date, reason="", device="card-1", cases=[shown.case, hidden.case]),
        Absence(date=shown.date, reason="", device="card-1", cases=[hidden.case]),
        Absence(date=shown.date, reason="", device="prototype"),
    ]
    write_absences(folder / "results/runs/local", "call", lost)

    choice = {"figure_runs": "local,draft", "figure_devices": "card-1", "figure_matrices": "public,other"}
    files = pack(matrices="public.mtx,secret.mtx", **choice)
    assert_lacks(files, "secret", "prototype", "draft")

    unpacked = write(tmp_path / "unpacked", files)
    store = Store(unpacked / "results")
    assert [stored.case for stored in store.read().records] == [shown.case]
    absences = read_absences(unpacked / "results", [], at_any_depth=True)
    assert [absence.cases for absence in absences] == [[shown.case], [shown.case]]
    selection = parse_settings(read_config(unpacked / "config.yaml")).selection
    assert (selection.figure_runs, selection.figure_matrices) == (["local"], ["public"])
    check_selection(selection, store, Plan(run="local"))


def test_hosts_get_other_names(folder, tmp_path):
    failed = spmv_record("generated:fem", status="failed", reason="node07.lab is down.")
    write_records(folder / "results", on_card([failed], "card-7", host="node07.lab"))
    lost = Absence(date=failed.date, reason="Slurm drained node08", host="node08")
    write_absences(folder / "results/runs/local", "call", [lost])
    write(folder / "results/runs/local", {"a.site": "node09", "card-7/spmv/cut.jsonl": '{"card":{"host":"node10'})
    files = pack()
    assert_lacks(files, "node07", "node08", "node09", "node10")

    results = write(tmp_path / "unpacked", files) / "results"
    (copy,) = [stored for stored in Store(results).read().records if stored.device == "card-7"]
    assert (copy.card.host, copy.reason) == ("host-1", "host-1 is down.")
    assert [absence.host for absence in read_absences(results / "runs/local", [])] == ["host-2"]


def test_a_plugin_comes_with_all_that_it_needs_and_nothing_else(folder, tmp_path):
    code = {"mine/k.py": PLUGIN, "mine/helper.py": "import deep.er", "mine/deep/er.py": "", "common/a.h": "a"}
    source = write(folder.parent / "code", code | {"mine/diary.txt": "dear", "mine/built.so": str(folder)})
    (source / "mine/linked.h").symlink_to(write(folder.parent, {"elsewhere.h": "linked"}) / "elsewhere.h")
    files = pack(plugins=str(source / "mine/k.py"))
    packed = {name.removeprefix("again/plugins/1/") for name in files if name.startswith("again/plugins")}
    assert packed == {*code, "mine/linked.h"}
    assert_lacks(files, "alice")
    assert f"built.so (SHA-256 {file_sha256(source / 'mine/built.so')}), numpy " in files["README.md"].decode()

    again = write(tmp_path / "unpacked", files | {"again/plugins/1/mine/built.so": ""}) / "again"
    (kernel,) = list_kernels(yaml.safe_load(files["again/config.yaml"])["plugins"], [again], [], 120)
    assert kernel.name == "mine"


def test_a_file_that_names_the_authors_folder_is_refused(folder):
    write(folder, {"shapes.csv": f"m,n,k,origin\n8,8,8,{folder.parent}/models\n"})
    with pytest.raises(MatmarkError, match=r"line 2 of shapes\.csv names your folder .*alice"):
        pack(sizes="@shapes.csv")
    assert not Path("artifact.tar.gz").exists()


def test_the_readme_says_if_a_measured_plugin_is_left_out_or_has_changed(folder, cpu):
    plugin = "from matmark import plugin\nplugin.spmv('mine', backend='host')(lambda device, matrix, x, y: None)\n"
    write(folder, {"k.py": plugin})
    (kernel,) = list_kernels(["k.py"], [folder], [], 120)
    case = kernel.case("spmv", cpu, "auto", "double", {"matrix": "generated:fem"})
    write_records(folder / "results", [record(case=case)])
    assert b"k.py" not in pack(plugins="k.py")["README.md"]
    write(folder, {"k.py": f"{plugin}# edited"})
    assert b"Some records of k.py were measured with other code" in pack(plugins="k.py")["README.md"]
    assert b"The records of k.py are in the artifact, but" in pack()["README.md"]


@pytest.mark.parametrize("is_gone", [False, True])
def test_matrices_are_listed_and_found_again_under_their_names(folder, tmp_path, is_gone):
    wide = (DATA / "cases/wide.mtx").read_bytes()
    originals = {"a/m.mtx": wide, "b/m.mtx": wide + b"\n", "w[1].mtx": wide}
    data = write(folder.parent / "data", originals)
    entries = [str(data), f"tiled:{data}/w[1].mtx", "generated:fem"]
    measured = {(matrix.name, matrix.sha256) for matrix in Locator([folder], folder, []).resolve(entries)}
    shutil.rmtree(folder / "results")
    write_records(folder / "results", [spmv_record(name, sha256=sha256) for name, sha256 in measured])
    if is_gone:
        shutil.rmtree(data)
    files = pack(matrices=entries)
    assert_lacks(files, "alice")
    rows = csv.DictReader(files["matrices.csv"].decode().splitlines())
    assert {(row["matrix"], row["sha256"]) for row in rows} == measured

    again = write(tmp_path / "again/matrices", originals).parent
    found = Locator([again], again, []).resolve(yaml.safe_load(files["again/config.yaml"])["matrices"])
    assert {(matrix.name, matrix.sha256) for matrix in found} == measured


def test_only_the_tuning_entries_that_were_used_are_packed(folder):
    used, *others = Database.open(folder / "none.json").entries
    unused = next(entry for entry in others if entry.parameters != used.parameters)
    with editing(folder / "tuning.json") as database:
        database.put(used.model_copy(update={"note": "from Bob"}))
        database.put(unused)
    problem = dict.fromkeys("mnk", 64)
    fields = {"precision": used.precision, "parameters": used.parameters}
    case = Case(suite="xgemm", backend="opencl", kernel="xgemm", problem=problem, **fields)
    write_records(folder / "results", [record(case=case)])
    files = pack(database=str(folder / "tuning.json"))
    assert yaml.safe_load(files["again/config.yaml"])["database"] == "tuning.json"
    entries = json.loads(files["again/tuning.json"])["entries"]
    assert entries == [json.loads(used.model_copy(update={"note": ""}).model_dump_json())]


def test_the_records_have_checksums():
    files = pack()
    name = "results/runs/local/card-1/spmv/0.jsonl"
    assert files["SHA256SUMS"].decode() == f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n"


def test_the_pins_name_what_is_installed():
    numpy = f"numpy=={metadata.version('numpy')}"
    assert as_installed("absent-here==1\nnumpy==0.1 ; a\nnumpy==0.2 ; b\n") == f"absent-here==1\n{numpy}\n"
    assert as_installed(f"numpy==0.1 ; a\n{numpy} ; b\n") == f"numpy==0.1 ; a\n{numpy} ; b\n"
