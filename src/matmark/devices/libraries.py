"""The versions of the Python packages beneath each back end, found without importing them."""

import re
import sys
from importlib import metadata
from pathlib import Path

from matmark.records.case import BackendName

PACKAGES: dict[BackendName, str] = {
    "cuda": r"cupy(-cuda\w+)?|nvidia-(cublas|cusparse|cuda-nvrtc)(-cu\d+)?",
    "opencl": r"pyopencl",
    "host": r"numpy|scipy",
}


def installed_versions(backend: BackendName) -> dict[str, str]:
    # Listing folder names is far quicker than parsing every package's metadata.
    folders = (path.name for entry in sys.path for path in Path(entry).glob("*.dist-info"))
    names = {folder.split("-")[0].lower().replace("_", "-") for folder in folders}
    return {name: metadata.version(name) for name in sorted(names) if re.fullmatch(PACKAGES[backend], name)}
