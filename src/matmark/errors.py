"""The ways in which a run or a case can end other than well. Every message is meant for a person."""

import difflib
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal

Status = Literal["ok", "unsupported", "refused", "skipped", "wrong", "failed"]
_MOST_CHOICES = 60
_OTHER_NAMES = {
    **dict.fromkeys(("fp16", "f16", "float16"), "half"),
    **dict.fromkeys(("fp32", "f32", "float32", "float"), "single"),
    **dict.fromkeys(("fp64", "f64", "float64"), "double"),
    "matrix": "matrices",
}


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


def unknown(what: str, word: str, choices: Sequence[str]) -> SettingsError:
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = by_lower_case.get(_OTHER_NAMES.get(word.lower(), ""))
    nearest = nearest or by_lower_case[difflib.get_close_matches(word.lower(), by_lower_case, 1, cutoff=0)[0]]
    listing = ", ".join([*choices[:_MOST_CHOICES], *["…"] * (len(choices) > _MOST_CHOICES)])
    return SettingsError(f"unknown {what} '{word}'; did you mean '{nearest}'? Choices: {listing}")


def is_near(word: str, choices: Iterable[str]) -> bool:
    """Whether it is one of them, or a likely slip for one: a letter too many or too few, or two swapped."""
    word = _OTHER_NAMES.get(word.lower(), word.lower())
    return any(
        sorted(word) == sorted(each) or difflib.SequenceMatcher(None, word, each).ratio() > 0.8 for each in choices
    )


def is_out_of_memory(error: BaseException) -> bool:
    # PyOpenCL's MemoryError is not Python's.
    return isinstance(error, MemoryError) or type(error).__name__ == "MemoryError"
