"""The `targets` setting: a label for each kind of GPU on a cluster, with what Slurm needs to find it."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from matmark.records.case import Frozen
from matmark.settings import forms

# Snakemake's own names for the same resources.
_ALIASES = {"slurm_partition": "partition", "slurm_account": "account", "nodelist": "node", "cpus_per_task": "cpus"}


def _made_of(characters: str) -> BeforeValidator:
    """These reach sbatch's command line."""

    def check(value: object) -> str:
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value).strip()
        if text and not re.fullmatch(rf"[\w\[(][\w{re.escape(characters)}]*", text, re.ASCII):
            raise ValueError(f"'{text}' may hold only letters, digits and _ {' '.join(characters)}")
        return text

    return BeforeValidator(check)


class Target(Frozen):
    partition: Annotated[str, _made_of(".,-")] = ""
    gpu_model: Annotated[str, _made_of(".")] = ""
    node: Annotated[str, _made_of(".-")] = ""
    hosts: Annotated[str, _made_of(".,-[]")] = ""
    constraint: Annotated[str, _made_of(".,-&|*[]():")] = ""
    account: Annotated[str, _made_of(".-@")] = ""
    reservation: Annotated[str, _made_of(".,-")] = ""
    qos: Annotated[str, _made_of(".-")] = ""
    device: Annotated[
        Literal["gpu", "cpu"] | None, BeforeValidator(lambda word: word and forms.one_of(word, ("gpu", "cpu")))
    ] = None
    gpus: int | None = Field(None, ge=0)
    cpus: int = Field(2, ge=1)
    mem_mb: int | None = Field(None, ge=1)
    runtime: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.node and self.hosts:
            raise ValueError("give `node` for one card on one node, or `hosts` for every card on several, not both")
        if (self.gpus or 0) > 1 and not self.hosts:
            raise ValueError("a target is one card; to measure each card of a node, name the node in `hosts`")
        return self


def labelled_targets(value: object) -> dict[str, dict[str, object]]:
    if isinstance(value, str) and value.lower() == "none":
        return {}
    if not isinstance(value, Mapping):
        raise ValueError("write a label and its resources for each, as in {a100: {partition: gpu, gpu_model: a100}}")
    targets = {}
    for label, resources in value.items():
        if not isinstance(resources or {}, Mapping):
            raise ValueError(f"'{label}' needs resources, as in {label}: {{partition: gpu, gpu_model: {label}}}")
        named = {_ALIASES.get(str(key).lower(), key): each for key, each in (resources or {}).items()}
        targets[forms.folder_name(label)] = forms.known_values(f"key of '{label}':", named, Target.model_fields)
    return targets
