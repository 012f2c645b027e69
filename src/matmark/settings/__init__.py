"""The workflow's settings, with their defaults."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from matmark.devices.info import BACKEND_CHOICES, BackendChoice
from matmark.errors import SettingsError, is_near
from matmark.measure.group import Budget
from matmark.records.case import Frozen
from matmark.records.precision import MODES, OPERANDS, PRECISIONS, TRANSPOSES, Operands, Precision, Transposes
from matmark.report.selection import COLUMN_INCHES, Selection
from matmark.settings import forms
from matmark.settings.shapes import shapes_of
from matmark.settings.targets import Target, labelled_targets
from matmark.sparse.suitesparse import MIRRORS
from matmark.suites.catalog import KERNELS, SUITES
from matmark.suites.sizes import Size
from matmark.user_files import TOO_DEEP, require_shallow

_WEEK_SECONDS = 7 * 24 * 3600
_Kernels = Annotated[list[str], forms.list_of(lambda word: "*" if word.lower() == "all" else word.lower())]

_JobsPath = Annotated[Path, BeforeValidator(forms.folder_for_jobs), Field(validate_default=True)]


class Settings(Frozen):
    device: Annotated[list[str], forms.list_of(forms.device_name)] = ["0"]
    backend: Annotated[BackendChoice, BeforeValidator(lambda word: forms.one_of(word, BACKEND_CHOICES))] = "auto"
    run: Annotated[str, BeforeValidator(forms.run_name)] = "local"
    measure: bool = True
    suites: Annotated[list[str], forms.some_of(list(SUITES))] = list(SUITES)
    plugins: Annotated[list[str], BeforeValidator(forms.words_or_none)] = []
    kernels: _Kernels = ["*"]
    precisions: Annotated[list[Precision], forms.some_of(list(PRECISIONS))] = list(PRECISIONS)
    modes: Annotated[list[str], forms.some_of(MODES), forms.OR_AUTO] = []
    sizes: Annotated[list[Size], BeforeValidator(shapes_of), forms.OR_AUTO] = []
    transposes: Annotated[list[Transposes], forms.some_of(TRANSPOSES), forms.OR_AUTO] = []
    operands: Annotated[list[Operands], forms.some_of(OPERANDS), forms.OR_AUTO] = []
    matrices: Annotated[list[str], BeforeValidator(forms.words_of)] = [
        "generated:fem",
        "generated:poisson5pt",
        "generated:powerlaw",
    ]
    mirrors: Annotated[list[str], forms.list_of(forms.web_address)] = list(MIRRORS)
    cache: _JobsPath = Field(default_factory=forms.default_cache)
    cache_gb: float = Field(10, ge=0)
    tune_seconds: Annotated[  # None is `auto`
        Annotated[float, Field(ge=0, le=_WEEK_SECONDS)] | None, BeforeValidator(forms.none_for_auto)
    ] = None
    tune_clblast: bool = False
    database: _JobsPath = Field(default_factory=forms.default_database)
    case_seconds: float = Field(8, gt=0)
    sample_seconds: float = Field(0.4, ge=0, le=60)
    sustain_seconds: float = Field(2, ge=0, le=3600)
    hang_seconds: float = Field(120, gt=0, le=_WEEK_SECONDS)
    targets: Annotated[dict[str, Target], BeforeValidator(labelled_targets)] = {}
    queue_minutes: float = Field(240, gt=0, le=_WEEK_SECONDS)
    figure_runs: Annotated[list[str], BeforeValidator(forms.words_or_auto)] = []
    figure_devices: Annotated[list[str], BeforeValidator(forms.words_or_auto)] = []
    figure_matrices: Annotated[list[str], BeforeValidator(forms.words_or_auto)] = []
    figure_kernels: _Kernels = ["*"]
    figure_titles: bool = True
    figure_width: Annotated[float, BeforeValidator(forms.inches(2.5, 20))] = COLUMN_INCHES
    figure_height: Annotated[float, BeforeValidator(forms.inches(3, 50))] = 9
    baseline: Annotated[list[str], BeforeValidator(forms.words_or_auto)] = []

    @field_validator("kernels")
    @classmethod
    def _name_kernels(cls, patterns: list[str], info: ValidationInfo) -> list[str]:
        if not info.data.get("plugins"):  # or else planning, which loads them, checks
            forms.require_kernels(patterns, KERNELS)
        return patterns

    @property
    def selection(self) -> Selection:
        return Selection(**self.model_dump(include=set(Selection.model_fields)))

    @property
    def budget(self) -> Budget:
        return Budget(**self.model_dump(include=set(Budget.model_fields)))


def parse_settings(*layers: Mapping[Any, object]) -> Settings:
    """Later layers win. An empty value leaves the earlier one in place."""
    values: dict[str, object] = {}
    # A config may be shared with another workflow.
    foreign = [key for layer in layers for key in layer if not is_near(str(key).strip(), Settings.model_fields)]
    if names := ", ".join(map(repr, dict.fromkeys(foreign))):
        print(
            f"matmark: these keys are not matmark's, and are left alone: {names}",
            file=sys.stderr,
        )
    for layer in layers:
        own = {key: value for key, value in layer.items() if key not in foreign}
        values |= forms.known_values("setting", own, Settings.model_fields)
    try:
        require_shallow(values)
        return Settings.model_validate(values)
    except RecursionError:
        raise SettingsError(f"a setting {TOO_DEEP}") from None
    except ValidationError as invalid:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: "
            + (
                str(fault["ctx"]["error"])
                if fault["type"] == "value_error"
                else f"{fault['msg']}, not {fault['input']!r}"
            )
            for fault in invalid.errors()
        ]
        raise SettingsError("\n".join(faults)) from None
