import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from matmark.cli.app import app
from matmark.devices import discovery
from matmark.devices.device import Device
from matmark.measure import readiness
from matmark.records.store import Store
from tests.support.paths import ROOT

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keeps matmark's downloads and locks apart from the user's, and the compilers' caches where they are."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POCL_CACHE_DIR", os.environ.get("POCL_CACHE_DIR", str(home / "pocl/kcache")))
        patch.setenv("UV_CACHE_DIR", os.environ.get("UV_CACHE_DIR", str(home / "uv")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MATMARK_CLBLAST", "none")  # takes PoCL long to compile; its own tests ask for it
        patch.setenv("MATMARK_DATABASE", str(tmp_path_factory.mktemp("data") / "tuning.json"))
        patch.setenv("MATMARK_LOCK_DIR", str(tmp_path_factory.mktemp("locks")))
        yield


@pytest.fixture(scope="session", autouse=True)
def dot(tmp_path_factory):
    """Hides GraphViz's `dot` behind one that fails, and gives the real one's path, or None.

    Each build of the tables would start it once for every graph in the shipped runs.
    """
    real = shutil.which("dot")
    folder = tmp_path_factory.mktemp("programs")
    (folder / "dot").symlink_to(shutil.which("false"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield real


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "sources").is_dir():
        pytest.skip("needs the old reports and real matrices in ../shared")
    return folder


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """The published figures and the reference runs, without any run of the user's in this checkout."""
    return Store(tmp_path_factory.mktemp("no-results"), ROOT / "results").read().records


@pytest.fixture(scope="session")
def published(shipped):
    return [record for record in shipped if record.run == "published"]


@pytest.fixture(scope="session")
def reference(shipped):
    return [record for record in shipped if record.run == "reference"]


@pytest.fixture(scope="session")
def tool():
    """Finds a program that CI must have, and that a test may do without elsewhere."""

    def find(name):
        if not shutil.which(name) and not os.environ.get("CI"):
            pytest.skip(f"needs {name}")
        return shutil.which(name)

    return find


@pytest.fixture(scope="session")
def matmark():
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def machine():
    return discovery.discover()


@pytest.fixture
def known_machine(machine, monkeypatch):
    """Saves a test that plans several times from listing the devices each time."""
    monkeypatch.setattr(discovery, "discover", lambda: machine)


@pytest.fixture
def without_self_test(monkeypatch):
    """Lets every device pass its self-test, which a stand-in would fail, and which takes PoCL two seconds."""
    monkeypatch.setattr(readiness, "checked", lambda device, _backends: device)


@pytest.fixture(scope="session")
def cpu(machine):
    device = machine.devices[-1]
    if not device.has("opencl") and not os.environ.get("CI"):
        pytest.skip(device.stacks["opencl"].problem)
    return device


@pytest.fixture(scope="session")
def gpu(machine):
    if not machine.devices[0].has("cuda"):
        pytest.skip("needs an NVIDIA card")
    return machine.devices[0]


@pytest.fixture(
    scope="session",
    params=[
        "cpu-opencl",
        pytest.param("gpu-cuda", marks=pytest.mark.gpu),
        pytest.param("gpu-opencl", marks=pytest.mark.gpu),
    ],
)
def place(request):
    """A device, and the name of a back end on it."""
    kind, backend = request.param.split("-")
    return request.getfixturevalue(kind), backend


@pytest.fixture(scope="session")
def backend(place):
    return Device(place[0]).kernel_backend(place[1])


@pytest.fixture(scope="session", params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def opencl(request):
    return Device(request.getfixturevalue(request.param)).kernel_backend("opencl")


@pytest.fixture(scope="session")
def snakemake():
    def run(folder, *arguments, **options):
        command = [sys.executable, "-m", "snakemake", "--cores", "1", "--directory", str(folder), *map(str, arguments)]
        database = {"MATMARK_DATABASE": str(Path(folder, "tuning.json"))}
        options["env"] = options.get("env", os.environ) | database
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600, **options)

    return run


def pytest_configure():
    """Keeps BLAS's idle threads from spinning on the other tests' cores."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A worker that measures still gets all threads. They sleep after 2^20 idle cycles, and not after 2^28.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Tests on a card run one at a time, since some hang it or count its processes. None leaves it to xdist."""
    if "not gpu" not in config.option.markexpr:
        return 0
    return None


def pytest_collection_modifyitems(items):
    """Starts with the whole workflows, which take longest, so that no core is left idle at the end."""
    items.sort(key=lambda item: not item.path.is_relative_to(ROOT / "tests/workflow"))


def pytest_collection_finish():
    """Keeps the garbage collector from walking the tests and their imports again and again."""
    gc.freeze()
