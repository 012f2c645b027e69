"""Cards that are no H100, played by stand-in drivers. Their answers follow public clinfo listings."""

import os
import platform
import struct
import subprocess

import pytest

from matmark.devices import discovery
from matmark.devices.device import Device
from matmark.errors import DeviceError
from matmark.measure.worker import Worker
from matmark.planning.cluster import node, slurm
from matmark.planning.verdict import judge
from matmark.records.store import Store
from matmark.suites.xgemm.tuning.identity import identity_of, plain_name
from tests.support.paths import ROOT
from tests.support.planning import plan_for

ROCM, INTEL = "AMD Accelerated Parallel Processing", "Intel(R) OpenCL Graphics"
FPGA = "Intel(R) FPGA Emulation Platform for OpenCL(TM)"
ARC_UUID = "8680a056080000000300000000000000"  # the vendor, the model and the slot
ON_THE_HOST = {"suites": "gemm", "kernels": "numpy", "sizes": 8, "modes": "normal", "precisions": "single"}
ON_THE_HOST |= {"sample_seconds": 0, "sustain_seconds": 0}


def listing(name, vendor="AMD", version="3.0", kind=4, extensions="", **queries):
    """Returns a device's answers, by their queries' numbers in cl.h. More are given as `q4038=answer`."""
    answers = as_texts({0x102B: name, 0x102C: vendor, 0x102D: "1.0", 0x102F: f"OpenCL {version} ", 0x1030: extensions})
    for query, number in {0x1000: kind, 0x1004: 256, 0x101F: 1 << 34, 0x1023: 65536}.items():
        answers[query] = struct.pack("Q", number)
    for query in (0x1002, 0x1016, 0x103A):
        answers[query] = struct.pack("I", 1)
    for query, answer in queries.items():
        answers[int(query.removeprefix("q"), 16)] = answer
    return answers


def as_texts(answers):
    return {query: text.encode() + b"\0" for query, text in answers.items()}


def write_answers(folder, answers):
    folder.mkdir()
    for query, answer in answers.items():
        (folder / f"{query:04x}").write_bytes(answer)


def rocm(board, bus):
    topology = struct.pack("I17x3B", 1, bus, 0, 0)
    queries = {"q4038": f"{board}\0".encode(), "q4037": topology}
    return listing("gfx1100", version="2.0", extensions="cl_amd_device_attribute_query", **queries)


def mesa_name(board, kernel="6.8.0-45-generic"):
    return f"AMD {board} (radeonsi, navi31, LLVM 17.0.6, DRM 3.57, {kernel})"


def rusticl(board, bus, **options):
    address = struct.pack("4I", 0, bus, 0, 0)  # which is Mesa's UUID too
    return listing(
        mesa_name(board, **options), extensions="cl_khr_device_uuid cl_khr_pci_bus_info", q106a=address, q410f=address
    )


def clover(board, **options):
    return listing(mesa_name(board, **options), version="1.1")


ARC = listing("Intel(R) Arc(TM) A770 Graphics", "Intel", extensions="cl_khr_device_uuid", q106a=bytes.fromhex(ARC_UUID))
EMULATOR = listing("Intel(R) FPGA Emulation Device", "Intel", "1.2", kind=8)
XT, XTX = "Radeon RX 7900 XT", "Radeon RX 7900 XTX"


@pytest.fixture(scope="module")
def drivers(tmp_path_factory, tool):
    folder = tmp_path_factory.mktemp("drivers")
    for source, library in (("opencl.c", "opencl.so"), ("cuda.c", "libcuda.so.1")):
        subprocess.run(
            [tool("cc"), "-shared", "-fPIC", "-o", folder / library, ROOT / "tests/support/stand_ins" / source],
            check=True,
        )
    (folder / "stand-in.icd").write_text(f"{folder / 'opencl.so'}\n")
    return folder


@pytest.fixture
def machine_with(drivers, tmp_path_factory, tmp_path, monkeypatch, machine):
    """Sets up the platforms and the host's name, and returns the GPUs that are found."""
    if len(machine.devices) > 1:
        pytest.skip("needs a machine without a GPU of its own")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCL_ICD_VENDORS", str(drivers))

    def set_up(platforms, host="n1"):
        root = tmp_path_factory.mktemp("platforms")
        for number, (name, devices) in enumerate(platforms.items()):
            texts = {0x0901: "OpenCL 1.1 ", 0x0902: name, 0x0903: name, 0x0904: "cl_khr_icd", 0x0920: "X"}
            write_answers(root / str(number), as_texts(texts))
            for index, answers in enumerate(devices):
                write_answers(root / f"{number}/{index}", answers)
        (root / "sitecustomize.py").write_text(f"import platform\nplatform.node = lambda: {host!r}")
        for variable, value in {"STAND_IN": root, "PYTHONPATH": root, "SLURMD_NODENAME": host}.items():
            monkeypatch.setenv(variable, str(value))
        monkeypatch.setattr(platform, "node", lambda: host)
        return discovery.discover().devices[:-1]

    return set_up


def measure_fleet(folder, monkeypatch, hosts, before_each):
    monkeypatch.setattr(slurm, "gpus_by_host", lambda *_: hosts)
    plan = plan_for(folder, {"fleet": {"hosts": "all"}}, **ON_THE_HOST)
    for allocation in plan.allocations:
        before_each(allocation.target.host)
        allocation.done_file.parent.mkdir(parents=True, exist_ok=True)
        allocation.done_file.write_text("\n".join(node.work_through(allocation, folder)))
    return judge(plan, folder).summary, Store(folder).read().records


@pytest.mark.slow
def test_a_fleet_whose_uuids_are_unique_only_within_a_host(machine_with, without_self_test, tmp_path, monkeypatch):
    hosts = {"n1": 1, "n2": 1, "n3": 1}
    summary, records = measure_fleet(tmp_path, monkeypatch, hosts, lambda host: machine_with({INTEL: [ARC]}, host))
    assert "3 of 3 measured" in summary
    assert len({record.device for record in records}) == 3


@pytest.mark.slow
def test_hosts_that_report_one_id_are_not_counted_until_they_are_told_apart(
    machine_with, without_self_test, tmp_path, monkeypatch
):
    def in_like_containers(host):
        machine_with({INTEL: [ARC]}, "localhost")
        monkeypatch.setenv("SLURMD_NODENAME", host)

    hosts = {"n1": 1, "n2": 1}
    summary, _ = measure_fleet(tmp_path, monkeypatch, hosts, in_like_containers)
    assert "0 of 2 measured" in summary and "fleet@n2: a card has the same id as one on another node" in summary
    summary, _ = measure_fleet(tmp_path, monkeypatch, hosts, lambda host: machine_with({INTEL: [ARC]}, host))
    assert "2 of 2 measured" in summary


def test_a_card_that_fails_its_self_test_is_not_measured_and_is_tried_again(machine_with, tmp_path, monkeypatch):
    summary, _ = measure_fleet(tmp_path, monkeypatch, {"n1": 1}, lambda host: machine_with({ROCM: [rocm(XT, 7)]}))
    assert "0 of 1 measured" in summary and f"fleet@n1: 07:00: {ROCM} 1.0 cannot run a kernel" in summary
    assert plan_for(tmp_path, {"fleet": {"hosts": "all"}}, **ON_THE_HOST).allocations


def test_the_hosts_times_do_not_count_for_a_card_that_runs_no_kernel(drivers, machine_with, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(drivers))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-000000000001")
    monkeypatch.setitem(ON_THE_HOST, "kernels", "numpy,copy")
    monkeypatch.setitem(ON_THE_HOST, "suites", "gemm,limits")
    summary, records = measure_fleet(tmp_path, monkeypatch, {"n1": 1}, lambda host: machine_with({}))
    assert {record.case.kernel: record.status for record in records} == {"numpy": "ok", "copy": "unsupported"}
    assert "0 of 1 measured" in summary and "the card has no OpenCL platform" in summary


def test_an_amd_cards_id_follows_its_board_and_slot_under_any_runtime(machine_with):
    def ids(platforms):
        return [device.card.id for device in machine_with(platforms)]

    together = ids({ROCM: [rocm(XT, 7), rocm(XT, 9), rocm(XTX, 0xC3)]})
    assert ids({ROCM: [rocm(XT, 9)]}) + ids({"rusticl": [rusticl(XTX, 0xC3)]}) == together[1:]
    assert len({*together, *ids({ROCM: [rocm(XTX, 7), rocm(XTX, 7)]})}) == 5, "a swapped card, and two PCI domains"


def test_the_list_of_devices_names_a_rocm_card_by_its_board(machine_with, without_self_test, matmark):
    (device,) = machine_with({ROCM: [rocm(XT, 7)]})
    assert f"0: {XT} (GPU, 16.0 GiB, {device.card.id})" in matmark("devices").output


def test_an_amd_card_is_never_an_nvidia_cards_opencl_side(drivers, machine_with, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(drivers))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-000000000001")
    numbers = {"q4008": 7, "q4009": 0, "q4000": 8, "q4001": 0}  # the bus, the slot and the compute capability
    answers = {query: struct.pack("I", number) for query, number in numbers.items()}
    nvidia = listing("A100", "NVIDIA Corporation", extensions="cl_nv_device_attribute_query", **answers)
    devices = machine_with({"NVIDIA CUDA": [nvidia], ROCM: [rocm(XT, 7)]})
    found = [(device.cuda_index, device.stacks["opencl"].driver, device.alternatives) for device in devices]
    assert found == [(0, "NVIDIA CUDA 1.0", []), (None, f"{ROCM} 1.0", [])]


def test_intels_fpga_emulator_is_no_gpu(machine_with):
    assert [device.card.model for device in machine_with({FPGA: [EMULATOR], INTEL: [ARC]})] == [
        "Intel(R) Arc(TM) A770 Graphics"
    ]
    assert machine_with({FPGA: [EMULATOR]}) == []
    assert "FPGA Emulation Device is left out" in discovery.discover().notes[-1]


def test_amd_cards_under_three_runtimes_are_one_device_each_named_by_its_board(machine_with):
    platforms = {
        ROCM: [rocm(XTX, 0xC3), rocm(XT, 7), rocm(XT, 9)],
        "Clover": [clover(XT), clover(XT), clover(XTX)],
        "rusticl": [rusticl(XT, 9), rusticl(XTX, 0xC3), rusticl(XT, 7)],
    }
    devices = machine_with(platforms)
    assert [(device.card.model, device.pci) for device in devices] == [(XTX, "c3:00"), (XT, "07:00"), (XT, "09:00")]
    listed = [[variant.opencl_index[1] for variant in (device, *device.alternatives)] for device in devices]
    assert listed == [[0, 1, 2], [1, 2, 0], [2, 0, 1]]
    assert len({device.card.id for device in devices}) == 3
    assert all({other.card for other in device.alternatives} == {device.card} for device in devices)
    assert identity_of(devices[0]).device == XTX, "as tuning databases name it"


@pytest.mark.parametrize("runtime", ["Clover", "rusticl"])
def test_mesas_card_is_the_same_after_a_kernel_update(machine_with, runtime):
    def device_under(kernel):
        listed = clover(XTX, kernel=kernel) if runtime == "Clover" else rusticl(XTX, 3, kernel=kernel)
        return machine_with({runtime: [listed]})[0]

    before = device_under("6.8.0-45-generic")
    after = device_under("6.11.0-9-generic")
    assert after.card == before.card
    assert after.card.model == f"AMD {XTX}"
    assert plain_name(identity_of(after).device) == plain_name(mesa_name(XTX))


def test_a_label_refuses_another_board_with_the_same_chip(machine_with, tmp_path):
    (target,) = plan_for(tmp_path, {"t": {}}, **ON_THE_HOST).targets
    target.claim_model(tmp_path, *machine_with({ROCM: [rocm(XT, 3)]}), set())
    with pytest.raises(DeviceError, match=f"Slurm gave a {XTX}, but .* is a {XT}"):
        target.claim_model(tmp_path, *machine_with({ROCM: [rocm(XTX, 3)]}), set())


def visible_devices(device):
    yield os.environ["CUDA_VISIBLE_DEVICES"]


@pytest.mark.slow
def test_each_mig_slice_is_measured_under_a_driver_that_shows_a_process_only_one(
    drivers, machine_with, tmp_path, monkeypatch
):
    slices = [f"MIG-{number}0000000-0000-0000-0000-000000000000" for number in range(3)]
    monkeypatch.setenv("LD_LIBRARY_PATH", str(drivers))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", ",".join(slices))
    devices = machine_with({})
    for device, name in zip(devices, slices, strict=True):
        worker = Worker(device)
        assert next(worker.stream(f"{__name__}:visible_devices", silence_seconds=60)).startswith(name)
        worker.close()
    with pytest.raises(DeviceError, match=f"CUDA_VISIBLE_DEVICES={slices[1]}"):
        Device(devices[1]).kernel_backend("cuda")
    summary, records = measure_fleet(tmp_path, monkeypatch, {"n1": 3}, lambda host: None)
    assert ("3 of 3 measured" in summary, len({record.device for record in records})) == (True, 3), summary
