"""Ends a process with one clear line where Snakemake would bury the cause in a traceback."""

import contextlib
import errno
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from matmark.errors import MatmarkError

_LEAST_FREE_BYTES = 5 << 20
_ADVICE = {
    errno.ENOSPC: "free some space and run the same command again; no finished record is lost",
    errno.EDQUOT: "free some space and run the same command again; no finished record is lost",
    errno.EROFS: "choose a folder that can be written, with --directory",
    errno.EACCES: "check the permissions, or choose another folder with --directory",
}


def describe(error: MatmarkError | OSError) -> str:
    if isinstance(error, MatmarkError) or not error.strerror:
        return f"matmark: {error}"
    advice = _ADVICE.get(error.errno or 0)
    return f"matmark: {Path(error.filename or '.').absolute()}: {error.strerror}" + f"; {advice}" * bool(advice)


@contextlib.contextmanager
def stopping_on_error() -> Iterator[None]:
    try:
        yield
    except (MatmarkError, OSError) as error:
        sys.exit(describe(error))
    except KeyboardInterrupt:
        sys.exit("matmark: interrupted; the same command resumes")


def require_room(folder: Path) -> None:
    """Raises the OSError that writing results there would meet."""
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(existing)) from None
    if shutil.disk_usage(existing).free < _LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, "The disk is full", str(existing))


def require_plain_name(folder: Path, through_slurm: bool) -> None:
    """Snakemake formats a folder's name as a template, and its Slurm plugin hands it to a shell unquoted."""
    unsafe = r"[^\w/.+@:,=-]" if through_slurm else r"[{}\x00-\x1f]"
    if found := re.search(unsafe, str(folder)):
        culprit = "Slurm's job script" if through_slurm else "Snakemake"
        raise MatmarkError(
            f"{culprit} would mangle the {found[0]!r} in the folder {str(folder)!r}; rename it or use another"
        )
