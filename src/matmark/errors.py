"""The ways in which a run or a case can end other than well. Every message is meant for a person."""

from typing import ClassVar, Literal

Status = Literal["ok", "unsupported", "refused", "skipped", "wrong", "failed"]


class MatmarkError(Exception):
    """A foreseen problem: shown as its message, without a traceback. A case that raises one gets its `status`."""

    status: ClassVar[Status] = "failed"


class SettingsError(MatmarkError, ValueError):
    """A setting is unknown, or has a value that cannot be used."""


class DeviceError(MatmarkError):
    """The device that was asked for is missing or does not work."""


class MatrixError(MatmarkError, ValueError):
    """A matrix file cannot be read."""


class DatabaseError(MatmarkError, ValueError):
    """A tuning database, or a file to import into it, cannot be used."""


class BuildError(MatmarkError):
    """A kernel does not compile."""


class Unsupported(MatmarkError):
    """The device or the precision cannot hold the case."""

    status = "unsupported"


class Refused(MatmarkError):
    """The sparse format would waste memory."""

    status = "refused"


class Skipped(MatmarkError):
    """The case would take too long or too much memory."""

    status = "skipped"


class TooSlow(Skipped):
    """A tuning candidate is not worth timing."""


class Wrong(MatmarkError):
    """A kernel gave a wrong answer."""

    status = "wrong"


def is_out_of_memory(error: BaseException) -> bool:
    # PyOpenCL's MemoryError is not Python's.
    return isinstance(error, MemoryError) or type(error).__name__ == "MemoryError"
