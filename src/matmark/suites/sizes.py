"""The size of a dense product, and the named sets of them."""

import functools
import itertools
import tomllib
from pathlib import Path
from typing import NamedTuple


class Size(NamedTuple):
    m: int
    n: int
    k: int
    transposes: str = ""  # where a set or a file gives them
    is_listed: bool = False  # whether it comes from a set or a file

    @property
    def work(self) -> int:
        return self.m * self.n * self.k


@functools.cache
def named_sets() -> dict[str, list[Size]]:
    sets = tomllib.loads(Path(__file__).with_name("sizes.toml").read_text(encoding="utf-8"))
    return {
        name: list(
            dict.fromkeys(
                Size(m, n, k, transposes, True)
                for block in blocks
                for transposes, m, (n, k) in itertools.product(block["transposes"], block["m"], block["n_k"])
            )
        )
        for name, blocks in sets.items()
    }
