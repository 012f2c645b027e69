"""Reads config.yaml in the forms in which editors save it."""

from pathlib import Path
from typing import Any

import yaml

from matmark.errors import SettingsError


def read_config(path: Path) -> dict[Any, object]:
    try:
        # As bytes, so that PyYAML goes by the byte-order mark.
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if content is not None and not isinstance(content, dict):
        raise SettingsError(f"{path} must hold lines such as 'device: 0'")
    return content or {}
