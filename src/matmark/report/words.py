"""Names and lists as people read them."""

from collections.abc import Sequence


def one_line(text: str) -> str:
    """Returns the text with a space for each unprintable character. A file's name may hold line breaks or escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


def counted(count: int, noun: str) -> str:
    """Returns `1 case` or `1,200 cases`, for a noun whose plural ends in s."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str], most: int = 4) -> str:
    """Returns `a, b and c`; or, with more than `most` names, `a, b, c and 5 more`."""
    if len(names) > most:
        return f"{', '.join(names[: most - 1])} and {len(names) - most + 1} more"
    parts = [", ".join(names[:-1]), *names[-1:]]
    return " and ".join(part for part in parts if part)


def short_model(model: str) -> str:
    """Returns a card's model without its maker and brand, such as `GTX 680`."""
    return model.removeprefix("NVIDIA ").removeprefix("GeForce ")


def shortened(text: str, most: int) -> str:
    """Returns at most `most` letters. It cuts from the middle, since names often differ at their ends."""
    if len(text) <= most:
        return text
    return f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"
