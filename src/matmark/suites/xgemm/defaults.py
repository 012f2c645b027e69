"""Parameter sets that serve a device of which the database knows nothing, and from which a search starts."""

from matmark.devices.info import DeviceInfo
from matmark.records.precision import PRECISIONS, Precision
from matmark.suites.xgemm.parameters import NAMES, completed, shortage


def _set(*values: int, **extras: int) -> dict[str, int]:
    """In the order of NAMES: MWG NWG KWG KWI MDIMC NDIMC MDIMA NDIMB SA SB STRM STRN VWM VWN."""
    return dict(zip(NAMES, values, strict=True)) | extras


# CLBlast's entry for the Intel Iris Pro, before and after the fix of October 2016.
IRIS_PRO = {
    "xgemm_iris_pro_old": _set(64, 64, 32, 8, 8, 8, 16, 8, 1, 0, 1, 0, 4, 4),
    "xgemm_iris_pro_new": _set(64, 128, 16, 2, 8, 32, 16, 32, 1, 1, 1, 0, 4, 4),
}
_MODEST = _set(32, 32, 16, 2, 8, 8, 8, 8, 1, 1, 1, 1, 2, 2)
_ANY_DEVICE = _set(4, 4, 4, 2, 1, 1, 1, 1, 0, 0, 0, 0, 4, 1)
_IN_PLACE = {"PACK": 0, "BUFFERS": 2, "PAIR": 1, "AHEAD": 1}


def _for_a_gpu(value_bytes: int, size: int) -> list[dict[str, int]]:
    """The first needs few registers, so that it is slow nowhere."""
    width = 2 if value_bytes == 8 else 4
    small = _set(32, 32, 32, 8, 8, 8, 8, 8, 1, 1, 1, 1, width, width, **_IN_PLACE, KDIMC=2)
    medium = _set(64, 64, 16, 8, 16, 8, 16, 16, 1, 1, 1, 1, width, width, **_IN_PLACE)
    large = _set(128, 64, 8, 8, 16, 8, 32, 16, 1, 1, 1, 1, width, width, **_IN_PLACE)
    packed = _set(128, 128, 8, 8, 16, 16, 32, 32, 1, 1, 1, 1, width, width, PAIR=1, AHEAD=1, ORDER=1)
    deep = large | {"BUFFERS": 1, "ORDER": 2, "APART": 1}
    return [small, medium, _MODEST] if size <= 512 else [medium, large, deep, packed, _MODEST]


def _for_a_cpu(value_bytes: int, vector_bytes: int, cores: int, size: int) -> list[dict[str, int]]:
    """A register tile of two vectors by six columns, or by twelve where there are 32 registers of 64 bytes."""
    width, columns = min(16, max(16, vector_bytes) // value_bytes), 12 if vector_bytes >= 64 else 6

    def serial(down: int, across: int, depth: int) -> dict[str, int]:
        tile = 2 * width * down, columns * across
        return _set(*tile, depth, 4, down, across, 1, 1, 1, 0, 0, 0, width, 1, PACK=0, SERIAL=1)

    packed = _set(2 * width, columns, 4, 4, 1, 1, 1, 1, 0, 0, 0, 0, width, 1)
    # Larger tiles copy A less often, but each core needs several. 44 and 88 times six just cover 256 and 512.
    sets = [serial(down, 6 * across // columns, 256) for down, across in ((16, 88), (8, 88), (8, 44), (4, 22), (2, 12))]
    plenty = [each for each in sets if size**2 >= 3.5 * cores * each["MWG"] * each["NWG"]]
    return [*plenty[:2], serial(2, 8, 128), packed]


def starting_points(device: DeviceInfo, kernel: str, precision: Precision, size: int) -> list[dict[str, int]]:
    """Those that the device can run, the default first. `kernel` is xgemm or clblast_tuned."""
    value_bytes = PRECISIONS[precision].value_bytes
    if kernel != "xgemm":  # good on an H100, and modest enough for others; the database adds the fastest
        square = _set(128, 128, 16, 2, 16, 16, 16, 16, 1, 1, 1, 1, 2, 2)
        narrow = square | {"NWG": 64, "NDIMC": 8}
        sets = [narrow, square, _MODEST] if precision == "double" else [square, narrow, _MODEST]
    elif device.kind == "cpu":
        sets = _for_a_cpu(value_bytes, device.vector_bytes, device.compute_units, size)
    else:
        sets = _for_a_gpu(value_bytes, size)
    room = value_bytes, device.largest_group, device.local_memory_bytes
    fitting = [each for each in sets if not shortage(each, *room)] or [_ANY_DEVICE]
    return [completed(each) if kernel == "xgemm" else dict(each) for each in fitting]
