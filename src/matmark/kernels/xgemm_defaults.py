"""Parameter sets that serve a device before it is tuned, and from which the search starts."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.xgemm_parameters import NAMES, shortage
from matmark.records.case import VALUE_BYTES, Precision

# In the order of NAMES: MWG NWG KWG KWI MDIMC NDIMC MDIMA NDIMB SA SB STRM STRN VWM VWN
_GPU = {
    4: [(128, 128, 16, 16, 16, 16, 32, 32, 1, 1, 1, 1, 4, 4), (128, 64, 16, 16, 16, 8, 32, 16, 1, 1, 1, 1, 4, 4)],
    8: [(128, 64, 8, 8, 16, 8, 32, 32, 1, 1, 1, 1, 2, 2), (64, 64, 16, 16, 16, 8, 32, 32, 1, 1, 1, 1, 2, 2)],
}
# One work-item holds a tile in vector registers: sixteen of 256 bits, or thirty-two of 512.
_CPU = {
    4: [(16, 6, 4, 4, 1, 1, 1, 1, 0, 0, 0, 0, 8, 1), (32, 12, 4, 2, 1, 1, 1, 1, 0, 0, 0, 0, 16, 1)],
    8: [(8, 6, 4, 4, 1, 1, 1, 1, 0, 0, 0, 0, 4, 1), (16, 12, 4, 2, 1, 1, 1, 1, 0, 0, 0, 0, 8, 1)],
}
_MODEST = (32, 32, 16, 2, 8, 8, 8, 8, 1, 1, 1, 1, 2, 2)
_ANY_DEVICE = (4, 4, 4, 2, 1, 1, 1, 1, 0, 0, 0, 0, 4, 1)


def starting_points(device: DeviceInfo, precision: Precision) -> list[dict[str, int]]:
    """Those that the device can run, the default first."""
    value_bytes = VALUE_BYTES[precision]
    rows = _CPU[value_bytes] if device.kind == "cpu" else [*_GPU[value_bytes], _MODEST]
    sets = [dict(zip(NAMES, row, strict=True)) for row in rows]
    fitting = [
        each for each in sets if not shortage(each, value_bytes, device.largest_group, device.local_memory_bytes)
    ]
    return fitting or [dict(zip(NAMES, _ANY_DEVICE, strict=True))]
