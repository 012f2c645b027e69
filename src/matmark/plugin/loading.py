"""Runs a plugin file, and fingerprints all that its kernels declare. Only child processes do this."""

import functools
import glob
import hashlib
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from matmark import plugin
from matmark.errors import MatmarkError
from matmark.kernels.fingerprint import source_hash
from matmark.locations import RESULTS, WORK
from matmark.plugin.declared import PluginKernel
from matmark.plugin.neighbours import enter_folder

_NOT_SOURCES = (".", "__pycache__")
Loaded = tuple[PluginKernel, Callable[..., Any]]


def _walked(path: Path) -> Iterator[Path]:
    """Without hidden folders, caches and a working folder's results, which change while a run goes on."""
    if not path.is_dir():
        yield from [path] * path.is_file()
    elif not (path.name == RESULTS.name and (path / WORK.name).is_dir()):
        for each in path.iterdir():
            if not each.name.startswith(_NOT_SOURCES) and not (each.is_symlink() and each.is_dir()):
                yield from _walked(each)


def files_named(folder: Path, name: str) -> list[Path]:
    """A file, the files in a folder, or those of a glob."""
    matches = [name] if (folder / name).exists() else glob.glob(name, root_dir=folder, recursive=True)  # noqa: PTH207
    return sorted({path.resolve() for each in matches for path in _walked(folder / each)})


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _fingerprinted(kernel: PluginKernel) -> PluginKernel:
    folder, packages = kernel.file.parent, []
    digest = hashlib.sha256(source_hash("matmark.kernels.program").encode() + _digest(kernel.file))
    for name in (*kernel.sources, *kernel.libraries):
        if files := files_named(folder, name):
            digest.update(b"".join(map(_digest, files)))
        elif name in kernel.sources:
            raise MatmarkError(f"{kernel.name} declares the source '{name}', but {folder} has no such file")
        else:
            package = _package(kernel, name)
            packages.append(f"{package.name} {package.version}")
            # The list of its files' hashes changes with a rebuild under the same version.
            built = (f"{each}{each.hash.value}" for each in package.files or () if each.hash and _is_code(each))
            digest.update((packages[-1] + "".join(sorted(built))).encode())
    return kernel.model_copy(update={"digest": digest.hexdigest()[:12], "library": "; ".join(packages)})


def _is_code(file: metadata.PackagePath) -> bool:
    """Scripts and the installer's notes differ from one environment to the next."""
    return file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")


def _package(kernel: PluginKernel, name: str) -> metadata.Distribution:
    for candidate in _distributions_named(name):
        try:
            return metadata.distribution(candidate)
        except (metadata.PackageNotFoundError, ValueError):
            continue
    raise MatmarkError(
        f"{kernel.name} declares the library '{name}', which is neither a file nor an installed Python package; "
        "give a shared library's path"
    )


def _distributions_named(name: str) -> Iterator[str]:
    yield name
    yield from metadata.packages_distributions().get(name, [])  # `cupy` is installed as cupy-cuda13x


def located(error: BaseException, file: Path) -> str:
    """The error, after the plugin's line at which it arose."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
    if isinstance(error, SyntaxError) and error.filename == str(file):
        return f"{file.name}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    return file.name + (f", line {lines[-1]}" if lines else "") + f": {type(error).__name__}: {error}"


@functools.cache
def load(file: Path) -> list[Loaded]:
    enter_folder(file.parent)
    plugin._declared.clear()
    try:
        name = f"matmark_plugin_{hashlib.sha256(os.fsencode(file)).hexdigest()[:8]}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        # Not imported: a cached .pyc misses an edit of the same length within the same second.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise MatmarkError(located(error, file)) from None
    loaded = []
    for bind, fields in plugin._declared:
        try:
            loaded.append((_fingerprinted(PluginKernel.model_validate({**fields, "file": file})), bind))
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            raise MatmarkError(f"{file.name}: {fault['loc'][0]}: {fault['msg']}, not {fault['input']!r}") from None
        except (MatmarkError, OSError) as error:
            raise MatmarkError(f"{file.name}: {error}") from None
    if not loaded:
        raise MatmarkError(f"{file.name} declares no kernel; put @plugin.gemm(…) or @plugin.spmv(…) on a function")
    return loaded


if __name__ == "__main__":
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the plugin prints must not mingle with the answer
    try:
        answer.write(TypeAdapter(list[PluginKernel]).dump_json([kernel for kernel, _ in load(Path(sys.argv[1]))]))
    except MatmarkError as refusal:
        answer.write(str(refusal).encode(errors="replace"))
    answer.flush()
    os._exit(0)  # without waiting for any thread of the plugin's
