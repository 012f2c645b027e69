"""Targets, allocations and what a node does, without a Slurm."""

import pytest

from matmark.devices import discovery
from matmark.devices.info import Machine
from matmark.errors import SettingsError
from matmark.planning import measuring
from matmark.planning.cluster import node, slurm
from matmark.planning.cluster.watch import JobWatch, Sighting
from matmark.planning.verdict import judge
from matmark.records.record import Card
from matmark.records.store import RecordWriter, Store
from tests.support.builders import record
from tests.support.planning import plan_for

SMALL = {"suites": "limits", "kernels": "fma", "precisions": "single", "sample_seconds": 0}

pytestmark = pytest.mark.usefixtures("without_self_test")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def without_neighbours(monkeypatch):
    """The CPU that plays each card may be busy, and a GPU's case that had a neighbour would be measured again."""
    as_record = measuring.as_record
    monkeypatch.setattr(
        measuring, "as_record", lambda *given: as_record(*given).model_copy(update={"conditions": None})
    )


def run_on(machine, allocation, folder, monkeypatch):
    monkeypatch.setattr(discovery, "discover", lambda: machine)
    problems = node.work_through(allocation, folder)
    allocation.done_file.parent.mkdir(parents=True, exist_ok=True)
    allocation.done_file.write_text("\n".join(problems))
    return problems


def with_cards(cpu, *names, model="Card X"):
    """PoCL plays each card."""
    cards = [{"kind": "gpu", "card": Card(id=name, model=model), "pci": f"pci-{name}"} for name in names]
    return Machine(devices=[*(cpu.model_copy(update=card) for card in cards), cpu])


def test_a_targets_keys_become_slurms_resources(tmp_path):
    target = {
        "Partition": "p",
        "gpu_model": "a100",
        "node": "n1",
        "constraint": "a&b",
        "account": 42,
        "reservation": "r",
    }
    (allocation,) = plan_for(tmp_path, {"big": target}, queue_minutes=10).allocations
    resources = dict(allocation.resources)
    runtime, memory = resources.pop("runtime"), resources.pop("mem_mb")
    assert resources == {
        "gres": "gpu:a100:1",
        "cpus_per_task": 2,
        "slurm_partition": "p",
        "slurm_account": "42",
        "constraint": "a&b",
        "slurm_extra": f"--deadline=now+{4 * (runtime + 15)}minutes --nodelist=n1 --reservation=r",
    }
    assert (len(allocation.jobs), 15 < runtime < 120, 4096 < memory < 8192) == (30, True, True)


def test_time_and_memory_follow_the_input_and_long_work_is_split(tmp_path):
    def needs(scale):
        (allocation,) = plan_for(tmp_path, {"t": {}}, suites="spmv", matrices=f"generated:fem:{scale}").allocations
        return allocation.resources

    assert needs(10)["mem_mb"] > 5 * needs(0.1)["mem_mb"]
    assert needs(10)["runtime"] > 2 * needs(0.1)["runtime"]
    allocations = plan_for(tmp_path, {"t": {}}, suites="xgemm", tune_seconds=3600).allocations
    assert [[job.suite for job in allocation.jobs] for allocation in allocations] == [["tuning", "xgemm"]] * 3


@pytest.mark.parametrize(
    "targets, message",
    [
        ({"t": {"partiton": "p"}}, "did you mean 'partition'"),
        ({"t": {"partition": "p; rm x"}}, "targets.t.partition: .*may hold only"),
        ({"t": {"node": "$(id)"}}, "targets.t.node: "),
        ({"t": {"gpus": 0}}, "targets.t: it asks for no GPU"),
        ({"t": {"gpus": 4}}, "a target is one card"),
        ({"a/b": {}}, "must start with a letter"),
        ("a100", "write a label and its resources"),
    ],
)
def test_a_bad_target_is_named(tmp_path, targets, message):
    with pytest.raises(SettingsError, match=message):
        plan_for(tmp_path, targets)


@pytest.mark.parametrize(
    "resources, model, count",
    [
        ("(null)", "", 0),
        ("gpu:4", "", 4),
        ("gpu:a100:2(S:0,1),gpu:v100:1,shard:8", "", 3),
        ("gpu:a100:2(S:0),gpu:t4:1", "t4", 1),
    ],
)
def test_counting_a_nodes_gpus(resources, model, count):
    assert slurm.count_gpus(resources, model) == count


def test_a_target_never_falls_back_to_the_cpu(cpu, tmp_path, monkeypatch):
    plan = plan_for(tmp_path, {"t": {}}, **SMALL)
    run_on(Machine(devices=[cpu]), plan.allocations[0], tmp_path, monkeypatch)
    verdict = judge(plan, tmp_path)
    assert not verdict.is_well
    assert "never falls back to the CPU" in verdict.summary
    assert Store(tmp_path).read().records == []


def test_one_label_takes_other_cards_of_its_model_but_no_other_model(cpu, tmp_path, monkeypatch):
    (allocation,) = plan_for(tmp_path, {"t": {}}, **SMALL).allocations
    assert run_on(with_cards(cpu, "first"), allocation, tmp_path, monkeypatch) == []
    assert plan_for(tmp_path, {"t": {}}, **SMALL).allocations == []
    (allocation,) = plan_for(tmp_path, {"t": {}}, **SMALL | {"precisions": "single,double"}).allocations
    (problem,) = run_on(with_cards(cpu, "other", model="Card Y"), allocation, tmp_path, monkeypatch)
    assert "Slurm gave a Card Y, but 't' in run 'local' is a Card X" in problem
    assert run_on(with_cards(cpu, "second"), allocation, tmp_path, monkeypatch) == []
    records = Store(tmp_path).read().records
    assert {(r.device, r.case.precision, r.card.id) for r in records} == {
        ("t", "single", "first"),
        ("t", "double", "second"),
    }


def test_moving_a_target_measures_it_again(cpu, tmp_path, monkeypatch):
    (allocation,) = plan_for(tmp_path, {"t": {"gpu_model": "a100"}}, **SMALL).allocations
    run_on(with_cards(cpu, "first"), allocation, tmp_path, monkeypatch)
    changes = ({"runtime": 9, "account": "x"}, {"gpu_model": "v100"}, {"node": "n2"})
    plans = [plan_for(tmp_path, {"t": {"gpu_model": "a100", **change}}, **SMALL) for change in changes]
    assert [len(plan.allocations) for plan in plans] == [0, 1, 1]


def test_a_card_short_of_memory_is_named_not_counted_and_tried_again(cpu, tmp_path, monkeypatch):
    monkeypatch.setattr(slurm, "gpus_by_host", lambda *_: {"n1": 1})
    settings = {"suites": "spmv", "kernels": "auto", "matrices": "generated:fem:180"}
    plan = plan_for(tmp_path, {"fleet": {"hosts": "n1"}}, **settings)
    if cpu.card.memory_bytes > 100 << 30:
        pytest.skip("needs a machine that cannot hold two billion entries")
    run_on(with_cards(cpu, "a"), plan.allocations[0], tmp_path, monkeypatch)
    verdict = judge(plan, tmp_path)
    assert not verdict.is_well
    assert "0 of 1 measured" in verdict.summary and "GiB of the host's" in verdict.summary
    assert len(plan_for(tmp_path, {"fleet": {"hosts": "n1"}}, **settings).allocations) == 1


def test_copied_records_also_hold_a_label_to_its_model(cpu, tmp_path, monkeypatch):
    RecordWriter(tmp_path, "local", "t", "limits").append(record(device="t"))
    (allocation,) = plan_for(tmp_path, {"t": {}}, **SMALL).allocations
    assert "is a Card." in run_on(with_cards(cpu, "first"), allocation, tmp_path, monkeypatch)[0]


def test_a_fleet_counts_its_cards_and_returns_only_for_those_it_lacks(cpu, tmp_path, monkeypatch):
    monkeypatch.setattr(slurm, "gpus_by_host", lambda *_: {"n1": 2, "n2": 2, "n3": 2})
    targets = {"fleet": {"hosts": "n[1-3]"}}
    plan = plan_for(tmp_path, targets, **SMALL)
    assert [allocation.resources["gres"] for allocation in plan.allocations] == ["gpu:2"] * 3
    for allocation, cards in zip(plan.allocations, (["a", "b"], ["c"]), strict=False):  # n3 never starts
        monkeypatch.setenv("SLURMD_NODENAME", allocation.target.host)
        run_on(with_cards(cpu, *cards), allocation, tmp_path, monkeypatch)
    verdict = judge(plan, tmp_path)
    assert not verdict.is_well
    for line in ("3 of 6 measured", "fleet@n2: only 1 of its 2 GPUs answer", "fleet@n3: its job was refused"):
        assert line in verdict.summary
    places = {(stored.device, stored.card.host, stored.card.pci) for stored in Store(tmp_path).read().records}
    assert places == {("a", "n1", "pci-a"), ("b", "n1", "pci-b"), ("c", "n2", "pci-c")}
    assert [allocation.target.host for allocation in plan_for(tmp_path, targets, **SMALL).allocations] == ["n2", "n3"]


@pytest.mark.slow
def test_targets_and_slurm_go_together(tmp_path, snakemake):
    done = snakemake(tmp_path, "--config", "targets={t: {partition: p}}")
    assert "add --profile profiles/slurm" in done.stderr
    done = snakemake(tmp_path, "--profile", "profiles/slurm")
    assert "a cluster run needs at least one" in done.stderr
    done = snakemake(tmp_path / "a b", "--profile", "profiles/slurm", "--config", "targets={t: {partition: p}}")
    assert "would mangle the ' ' in the folder" in done.stderr
    assert not list(tmp_path.rglob("*.jsonl"))


@pytest.mark.parametrize(
    "sightings, ending",
    [
        ({0: "PENDING", 61: "PENDING"}, "waited past queue_minutes"),
        ({0: "PENDING", 50: "RUNNING", 900: "PENDING", 950: "PENDING"}, None),
        ({0: "PENDING first", 900: "PENDING second"}, None),
        ({0: "PENDING second BeginTime", 130: "PENDING second BeginTime", 140: "PENDING second Priority"}, None),
        ({0: "SUSPENDED", 61: "SUSPENDED"}, "waited past queue_minutes (SUSPENDED"),
        ({0: "REQUEUE_HOLD", 61: "REQUEUE_HOLD"}, "waited past queue_minutes (REQUEUE_HOLD"),
        ({0: "UNREACHABLE", 900: "UNREACHABLE", 1801: "UNREACHABLE"}, "Slurm does not answer"),
        ({0: "FORGOTTEN", 20: "FORGOTTEN", 31: "FORGOTTEN"}, "ended without a result"),
        ({0: "NODE_FAIL"}, "lost its node"),
    ],
)
def test_every_wait_for_a_job_has_an_end(sightings, ending):
    watch = JobWatch(queue_minutes=1, latency_seconds=30)
    *earlier, last = (watch.ending(Sighting(*words.split()), False, now) for now, words in sightings.items())
    assert earlier == [None] * len(earlier)
    assert ending in last if ending else last is None
