"""What a user's plugin file imports, to put a kernel of its own beside ours. docs/plugins.md describes it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from matmark.errors import Refused, Unsupported

__all__ = ["Refused", "Unsupported", "gemm", "spmv"]
_Bind = TypeVar("_Bind", bound=Callable[..., Any])
_declared: list[tuple[Callable[..., Any], dict[str, object]]] = []


def _declaring(**fields: object) -> Callable[[_Bind], _Bind]:
    if callable(fields["name"]):
        raise TypeError('the decorator needs a name and a back end, as in @plugin.gemm("mine", backend="cuda")')

    def declare(bind: _Bind) -> _Bind:
        _declared.append((bind, fields))
        return bind

    return declare


def gemm(
    name: str,
    backend: str = "portable",
    *,
    precisions: Sequence[str] = ("single", "double"),
    sources: Sequence[str] = (),
    libraries: Sequence[str] = (),
    narrows_to: str | None = None,
    transposes: Sequence[str] = ("NN",),
) -> Callable[[_Bind], _Bind]:
    """Declares `bind(device, a, b, c)`, which returns a function that queues C = A B on row-major buffers."""
    more = {"sources": sources, "libraries": libraries, "transposes": transposes}
    return _declaring(suite="xgemm", name=name, backend=backend, precisions=precisions, narrows_to=narrows_to, **more)


def spmv(
    name: str,
    backend: str = "portable",
    *,
    precisions: Sequence[str] = ("single", "double"),
    sources: Sequence[str] = (),
    libraries: Sequence[str] = (),
) -> Callable[[_Bind], _Bind]:
    """Declares `bind(device, matrix, x, y)`, which stores a CSR matrix and returns a function that queues y = A x."""
    return _declaring(
        suite="spmv", name=name, backend=backend, precisions=precisions, sources=sources, libraries=libraries
    )
