"""Lets a plugin import the modules beside it, and keeps them from another folder's modules of the same names."""

import sys
from pathlib import Path
from types import ModuleType

_shelved: dict[Path, dict[str, ModuleType]] = {}
_active: list[Path] = []


def _lies_in(folder: Path, name: str, module: ModuleType) -> bool:
    top = folder / name.partition(".")[0]
    places = [vars(module).get("__file__"), *getattr(vars(module).get("__path__"), "_path", ())]
    return any(place and top in (Path(place).with_suffix(""), *Path(place).parents) for place in places)


def enter_folder(folder: Path) -> None:
    if _active == [folder]:
        return
    sys.dont_write_bytecode = True  # a cached .pyc misses an edit of the same length within the same second
    for left in _active:
        sys.path.remove(str(left))
        modules = [(name, each) for name, each in list(sys.modules.items()) if isinstance(each, ModuleType)]
        own = [name for name, each in modules if _lies_in(left, name, each) and name.partition(".")[0] != "matmark"]
        _shelved[left] = {name: sys.modules.pop(name) for name in own}
    _active[:] = [folder]
    sys.path.append(str(folder))
    sys.modules.update(_shelved.pop(folder, {}))
