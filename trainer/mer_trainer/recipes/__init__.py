"""Training recipes: small TOML files, built in or the user's own."""

import sys
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from mer_sdk.errors import InputError
from mer_sdk.features import MotionSpec
from mer_sdk.files import first_problem
from mer_trainer.models.mier_cvt import INPUT_SIZE

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class Recipe(BaseModel):
    """Everything that decides a run besides its data. The defaults are the MiER-CvT paper's."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    features: MotionSpec = MotionSpec()
    seed: int = Field(default=0, ge=0)
    epochs: int = Field(default=200, gt=0)
    batch_size: int = Field(default=32, gt=1)

    schedule: Literal["constant", "cosine"] = "constant"
    stem_rate: float = Field(default=1e-4, gt=0)
    backbone_rate: float = Field(default=1e-4, gt=0)
    head_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    dropout: float = Field(default=0.5, ge=0, lt=1)
    label_smoothing: float = Field(default=0, ge=0, lt=1)
    adversary_weight: float = Field(default=1, ge=0)

    max_rotation_degrees: float = Field(default=10, ge=0)
    max_crop: float = Field(default=0.125, ge=0, lt=1)
    mix_share: float = Field(default=0, ge=0, le=1)
    warp_share: float = Field(default=1, ge=0, le=1)

    @field_validator("features")
    @classmethod
    def _fits_the_network(cls, features: MotionSpec) -> MotionSpec:
        if features.size != INPUT_SIZE:
            raise ValueError(f"MiER-CvT needs size = {INPUT_SIZE}")
        return features


def load_recipe(name: str, **overrides: Any) -> Recipe:
    """The built-in recipe of that name, or the TOML file at that path. None overrides nothing."""
    built_in = {
        file.name.removesuffix(".toml"): file
        for file in resources.files(__name__).iterdir()
        if file.name.endswith(".toml")
    }
    source = built_in.get(name, Path(name))
    if not source.is_file():
        raise InputError(
            f"no recipe {name}: give a TOML file or one of {', '.join(sorted(built_in))}"
        )
    try:
        settings = tomllib.loads(source.read_text(encoding="utf-8-sig"))
        settings |= {key: value for key, value in overrides.items() if value is not None}
        return Recipe.model_validate({"name": Path(name).stem} | settings)
    except ValidationError as error:
        raise InputError(f"recipe {name}: {first_problem(error)}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"recipe {name} is not UTF-8 TOML: {error}") from error
