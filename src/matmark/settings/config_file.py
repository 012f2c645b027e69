"""Reads config.yaml in the forms in which editors save it."""

from pathlib import Path
from typing import Any

import yaml

from matmark.errors import SettingsError
from matmark.sparse.opening import decoded


class _WordLoader(yaml.BaseLoader):
    """Keeps every value as it was written: YAML would make 580.1 of the run `580.10`, and 8 of the size `010`."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [str(key.value).lower() for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise SettingsError(f"sets '{repeated[0]}' twice")
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> dict[Any, object]:
    try:
        content = yaml.load(decoded(path.read_bytes()).expandtabs(2), _WordLoader)
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except SettingsError as error:
        raise SettingsError(f"{path} {error}") from None
    if content is not None and not isinstance(content, dict):
        raise SettingsError(f"{path} must hold lines such as 'device: 0'")
    return content or {}
