"""Asks the drivers what they have, and prints it as JSON. Runs in a process of its own: a broken driver can abort."""

import contextlib
import platform
import sys
from pathlib import Path

from matmark.devices import libcuda, nvml
from matmark.devices.clblast_library import find_clblast
from matmark.devices.cpu import cpu_card
from matmark.devices.info import DeviceInfo, Machine, Stack, card_id
from matmark.devices.libraries import installed_versions
from matmark.devices.opencl_listing import OpenclDevice, list_opencl
from matmark.errors import DeviceError
from matmark.records.record import Card

_NO_CUDA = "needs CUDA, which this device does not have"
_NO_OPENCL_GPU = (
    "the card has no OpenCL platform; install the driver's OpenCL library (in a container, the `compute` capability)"
)
_NO_OPENCL_CPU = "no OpenCL platform serves the CPU; install PoCL (the `cpu` extra, or `pocl` from conda-forge)"


def _is_same_card(card: libcuda.CudaCard, device: OpenclDevice) -> bool:
    if card.uuid and device.uuid:
        return card.uuid == device.uuid
    return bool(device.pci) and device.pci in card.pci


def _without_repeats(devices: list[OpenclDevice]) -> list[OpenclDevice]:
    """A platform that is registered twice lists its devices twice; two like cards differ in their index."""
    distinct: dict[object, OpenclDevice] = {}
    for device in devices:
        distinct.setdefault((device.uuid, device.pci) if device.uuid else (device.model, device.index[1]), device)
    return list(distinct.values())


def assemble(
    cards: list[libcuda.CudaCard], cuda_version: tuple[int, int], nvidia_driver: str, opencl: list[OpenclDevice]
) -> list[DeviceInfo]:
    """CUDA cards in CUDA's order, other accelerators, then the CPU."""
    host = cpu_card()
    host_stack = Stack(driver=f"{platform.system()} {platform.machine()}", libraries=installed_versions("host"))
    opencl = _without_repeats(opencl)

    def describe(card: Card, twin: OpenclDevice | None, cuda: Stack, **details: object) -> DeviceInfo:
        if twin:
            opencl_stack = Stack(driver=twin.driver, libraries=installed_versions("opencl"))
        else:
            opencl_stack = Stack(problem=_NO_OPENCL_CPU if card is host else _NO_OPENCL_GPU)
        return DeviceInfo.model_validate(
            {
                "card": card,
                "host": host,
                "kind": "cpu" if card is host else "gpu",
                "stacks": {"cuda": cuda, "opencl": opencl_stack, "host": host_stack},
                "opencl_index": twin.index if twin else None,
                "features": twin.features if twin else [],
                "largest_group": twin.largest_group if twin else 1,
                "local_memory_bytes": twin.local_memory_bytes if twin else 0,
                **(twin.details if twin else {}),
                **details,
            }
        )

    devices = []
    for card in cards:
        if libcuda.cupy_build(cuda_version[0], [card.capability]):
            driver = f"{nvidia_driver} (CUDA {cuda_version[0]}.{cuda_version[1]})".strip()
            cuda = Stack(driver=driver, libraries=installed_versions("cuda"))
        else:
            cuda = Stack(problem="needs CUDA 12 or later, which this card or its driver is too old for")
        identity = Card(
            id=card_id(card.model, card.uuid or f"{platform.node()} {card.pci}"),
            model=card.model,
            memory_bytes=card.memory_bytes,
            revision="{}.{}".format(*card.capability),
        )
        twin = next((device for device in opencl if _is_same_card(card, device)), None)
        details = {"uuid": card.uuid, "pci": card.pci, "drives_display": card.drives_display}
        devices.append(describe(identity, twin, cuda, cuda_index=card.index, **details))
    for device in opencl:
        if not device.is_cpu and not any(_is_same_card(card, device) for card in cards):
            identity = Card(
                id=card_id(device.model, device.uuid or f"{platform.node()} {device.model} {device.index[1]}"),
                model=device.model,
                memory_bytes=device.memory_bytes,
                revision=device.version,
            )
            display = sys.platform == "darwin" or _a_screen_is_connected()
            devices.append(describe(identity, device, Stack(problem=_NO_CUDA), drives_display=display))
    cpu_twin = next((device for device in opencl if device.is_cpu), None)
    return [*devices, describe(host, cpu_twin, Stack(problem=_NO_CUDA))]


def _a_screen_is_connected() -> bool:
    """OpenCL cannot tell which card drives it, so every card is taken to."""
    with contextlib.suppress(OSError):
        return any(path.read_text().strip() == "connected" for path in Path("/sys/class/drm").glob("card*/status"))
    return False


def _has_nvidia_hardware() -> bool:
    with contextlib.suppress(OSError):
        return any(
            (folder / "vendor").read_text().strip() == "0x10de" and (folder / "class").read_text().startswith("0x03")
            for folder in Path("/sys/bus/pci/devices").glob("*")
        )
    return False


def probe(with_opencl: bool) -> Machine:
    cards: list[libcuda.CudaCard] = []
    version, notes, problem = (0, 0), [], ""
    try:
        driver = libcuda.Driver()
        cards = driver.cards()
        if cards:
            version = driver.version()
        else:
            notes.append("NVIDIA's driver shows no card here; CUDA_VISIBLE_DEVICES or the scheduler may hide it.")
    except libcuda.DriverError as error:
        problem = f"NVIDIA's driver does not work: {error}. Check `nvidia-smi`; after a driver update, reboot."
    except OSError:
        advice = "An NVIDIA card is present, but libcuda.so.1 is not: install NVIDIA's driver, or add it to the path."
        if any(Path("/dev").glob("nvidia[0-9]*")):
            problem = advice
        elif _has_nvidia_hardware():
            notes.append(advice)
    opencl = []
    try:
        opencl = list_opencl() if with_opencl else []
    except ImportError as error:
        notes.append(f"PyOpenCL cannot be imported ({error}); install it again.")
    devices = assemble(cards, version, nvml.driver_version() if cards else "", opencl)
    try:
        clblast = find_clblast() if opencl else None
        devices = [each.model_copy(update={"clblast": clblast}) if each.has("opencl") else each for each in devices]
    except DeviceError as error:
        notes.append(str(error))
    return Machine(devices=devices, notes=notes, nvidia_problem=problem)


if __name__ == "__main__":
    print("\n" + probe(with_opencl="--no-opencl" not in sys.argv).model_dump_json())
