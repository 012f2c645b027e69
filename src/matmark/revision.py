"""Says which commit this copy of matmark is, since its version changes only with a release.

A checkout asks git. A wheel or a source archive has a file, which hatch_build.py wrote by running this module. That
happens before matmark is installed, so only the standard library is imported at the top.
"""

import functools
import subprocess
from pathlib import Path

REVISION_FILE = "REVISION"
MODIFIED = "-modified"  # follows the commit if the code has changes that are not committed
# Not config.yaml or results/, which change in ordinary use.
_CODE = ("src", "workflow", "envs", "Snakefile", "pyproject.toml")
_COMMIT_HEADER = "# branch.oid "
_GIT_SECONDS = 20


@functools.cache
def own_revision() -> str | None:
    """Returns the revision of the matmark that is running."""
    from matmark.locations import WORKFLOW_ROOT

    return revision_of(WORKFLOW_ROOT)


def revision_of(root: Path) -> str | None:
    """Returns the commit of the source in `root`, perhaps followed by `-modified`, or None if nothing tells it."""
    if (root / REVISION_FILE).is_file():
        return (root / REVISION_FILE).read_text(encoding="ascii").strip()
    if not (root / ".git").exists():
        return None

    # With --git-dir, a hook's variables or a repository further up cannot answer in its place.
    command = ["git", "--no-optional-locks", "--git-dir=.git", "--work-tree=.", "status", "--porcelain=v2"]
    command += ["--branch", "--no-ahead-behind", "--untracked-files=normal", "--", *_CODE]
    try:
        status = subprocess.run(command, cwd=root, capture_output=True, timeout=_GIT_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None

    lines = status.stdout.decode(errors="replace").splitlines()
    commit = next(line.removeprefix(_COMMIT_HEADER) for line in lines if line.startswith(_COMMIT_HEADER))
    if commit == "(initial)":
        return None
    has_changes = any(not line.startswith("#") for line in lines)
    return commit + MODIFIED if has_changes else commit
