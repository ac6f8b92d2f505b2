"""The fields of a recipe."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from mer_sdk.bundle import Vocabulary
from mer_sdk.features import MotionSpec
from mer_trainer.models.attention_resnet10 import AttentionResNet10Settings
from mer_trainer.models.dffvit import DffVitSettings
from mer_trainer.models.dscen import Dscen, DscenSettings, Streams
from mer_trainer.models.mier_cvt_settings import MierCvtSettings
from mer_trainer.models.network import Network
from mer_trainer.models.settings import Inputs

Model = Annotated[
    MierCvtSettings | DscenSettings | AttentionResNet10Settings | DffVitSettings,
    Field(discriminator="family"),
]


class Recipe(BaseModel):
    """Everything that decides a run besides its data. The defaults are the MiER-CvT paper's.

    Attributes:
        start_from: "default", a bundle or a run to fine-tune; "" for random weights.
        anchor: When fine-tuning on the start's own labels, the share of each target that is the
            start's opinion. It keeps a few doubtful labels from undoing what was learnt.
        mixed_precision: Whether to compute in bfloat16. By default, on a GPU that has it.
        restart_epochs: A cosine schedule starts afresh this often; 0 for never.
        weighted_sampler: Draw samples at random, every label as often, instead of in turn.
        rotation_step_degrees: Angles are multiples of this; 0 for any angle.
        balance: From 0, where every sample counts alike, to 1, where every label does.
        adversary_weight: Of the identity adversary's loss; 0 turns it off.
        warp_share: The share of samples that are turned and cropped. Half are mirrored anyway.
        mix_share: The share of samples that get a fainter second one laid over them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    inputs: Inputs = {"motion": MotionSpec()}
    model: Model = MierCvtSettings()
    start_from: str = ""
    anchor: float = Field(default=0, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    epochs: int = Field(default=200, gt=0)
    batch_size: int = Field(default=32, gt=1)
    mixed_precision: bool | None = None

    schedule: Literal["constant", "cosine"] = "constant"
    restart_epochs: int = Field(default=0, ge=0)
    stem_rate: float = Field(default=1e-4, gt=0)
    backbone_rate: float = Field(default=1e-4, gt=0)
    head_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    dropout: float = Field(default=0.5, ge=0, lt=1)
    label_smoothing: float = Field(default=0, ge=0, lt=1)
    balance: float = Field(default=0, ge=0, le=1)
    weighted_sampler: bool = False
    adversary_weight: float = Field(default=1, ge=0)

    max_rotation_degrees: float = Field(default=10, ge=0)
    rotation_step_degrees: float = Field(default=0, ge=0)
    max_crop: float = Field(default=0.125, ge=0, lt=1)
    warp_share: float = Field(default=1, ge=0, le=1)
    mix_share: float = Field(default=0, ge=0, le=1)

    @field_validator("model", mode="before")
    @classmethod
    def _mier_cvt_unless_named(cls, table: Any) -> Any:
        return {"family": "mier-cvt"} | table if isinstance(table, dict) else table

    @field_validator("inputs", mode="before")
    @classmethod
    def _motion_unless_named(cls, tables: Any) -> Any:
        if not isinstance(tables, dict):
            return tables
        return {n: {"kind": "motion"} | t if isinstance(t, dict) else t for n, t in tables.items()}

    @model_validator(mode="after")
    def _inputs_fit_the_model(self) -> Recipe:
        self.model.check(self.inputs)
        kinds = [spec.kind for spec in self.inputs.values()]
        if self.mix_share and kinds not in (["motion"], ["photo"]):
            raise ValueError("mix_share suits only a model of one motion map or one photo")
        return self

    def network(self, vocabulary: Vocabulary) -> Network:
        """A new network, with random weights."""
        backbone = self.model.backbone(self.inputs)
        if isinstance(backbone, Streams):
            return Dscen(backbone, vocabulary, self.dropout)
        return Network(backbone, vocabulary, self.dropout)
