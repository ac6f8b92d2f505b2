"""MiER-CvT in a recipe. It is apart so that the network loads on a machine without pydantic."""

import math
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from mer_trainer.models.mier_cvt import (
    BLOCKS,
    HEAD_WIDTH,
    INPUT_SIZE,
    STEM,
    WIDTHS,
    MierCvt,
    Pooling,
    Projection,
    stage_shapes,
)
from mer_trainer.models.settings import Inputs, ModelSettings


class MierCvtSettings(ModelSettings):
    """The defaults are the paper's model, and each field is one of its ablations.

    Attributes:
        strain: Whether the network sees it, or only the flow.
        projection: How queries, keys and values are made.
        seq_softmax: How a token's channels are pooled into its weight: the paper's x and g.
        stem: The first embedding's kernel, stride and padding.
        blocks: How many in each stage. Its length is the number of stages.
        widths: The channels of each stage.
    """

    family: Literal["mier-cvt"] = "mier-cvt"
    strain: bool = True
    projection: Projection = "dsc"
    seq_softmax: Pooling = "max"
    stem: tuple[PositiveInt, PositiveInt, NonNegativeInt] = STEM
    blocks: tuple[PositiveInt, ...] = Field(default=BLOCKS, min_length=1, max_length=3)
    widths: tuple[Annotated[int, Field(gt=0, multiple_of=HEAD_WIDTH)], ...] = WIDTHS

    def check(self, inputs: Inputs) -> None:
        if [spec.size for spec in inputs.values()] != [INPUT_SIZE]:
            raise ValueError(f"MiER-CvT needs one input, of size = {INPUT_SIZE}")
        if not self.strain and not all(spec.is_flow for spec in inputs.values()):
            raise ValueError("pictures have no strain to leave out")
        if len(self.widths) < len(self.blocks):
            raise ValueError("MiER-CvT needs a width for each stage")
        if stage_shapes(self.stem, self.blocks, self.widths)[-1].side < 1:
            raise ValueError("MiER-CvT's stem leaves too few tokens for this many stages")

    def backbone(self, inputs: Inputs) -> MierCvt:
        (spec,) = inputs.values()
        return MierCvt(
            stage_shapes(self.stem, self.blocks, self.widths),
            planes=math.prod(spec.shape[:-2]),
            strain=self.strain,
            projection=self.projection,
            pooling=self.seq_softmax,
        )
