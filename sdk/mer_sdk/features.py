"""From a movement of a face to a network's inputs. Training and streams share every line of it.

Each input has a specification, which travels unchanged from recipe to checkpoint to bundle. Its
`crops` selects and warps uint8 pictures on the host, and its `tensor` turns those into numbers,
which a GPU may do instead. Normalising is the network's own first layer.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from mer_sdk.arrays import Floats, Image
from mer_sdk.errors import InputError
from mer_sdk.faces.patch import Patch
from mer_sdk.frames import Frame
from mer_sdk.inputs.clip import Clip
from mer_sdk.inputs.maps import adopt_motion_map, is_coherent
from mer_sdk.inputs.motion import (
    FlowSpec,
    MotionSpec,
    crop_pair,
    even_light,
    motion_map,
    with_strain,
)
from mer_sdk.inputs.pictures import FramesSpec, PhotoSpec

__all__ = [
    "Clip",
    "FlowSpec",
    "FramesSpec",
    "InputSpec",
    "MotionSpec",
    "Needs",
    "PhotoSpec",
    "Specs",
    "adopt_motion_map",
    "crop_pair",
    "even_light",
    "is_coherent",
    "lone_map",
    "make_crops",
    "make_tensors",
    "motion_map",
    "with_strain",
]

InputSpec = Annotated[MotionSpec | FlowSpec | FramesSpec | PhotoSpec, Field(discriminator="kind")]
Specs = Mapping[str, InputSpec]
"""A model's inputs by name."""


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a model's inputs ask of whoever gathers a clip for it.

    Attributes:
        movement: False if one picture is enough.
        between: The frames between onset and offset.
        colour: Patches that carry their colour.
    """

    movement: bool = True
    between: bool = False
    colour: bool = False

    @classmethod
    def of(cls, specs: Specs) -> "Needs":
        kinds = {type(spec) for spec in specs.values()}
        return cls(
            movement=kinds != {PhotoSpec},
            between=not kinds.isdisjoint({FlowSpec, FramesSpec}),
            colour=any(
                isinstance(spec, FramesSpec | PhotoSpec) and spec.colour for spec in specs.values()
            ),
        )

    def equip(self, patch: Patch, frame: Frame) -> Patch:
        """A patch of this frame, with all that is to be kept of it."""
        return patch.with_colour(frame.colour) if self.colour else patch


def lone_map(specs: Specs) -> tuple[str, MotionSpec]:
    """The only input of a model that takes nothing but one motion map, and its name."""
    (name, spec), *others = specs.items()
    if others or not isinstance(spec, MotionSpec):
        raise InputError("this model takes pictures or clips, not one motion map")
    return name, spec


def make_crops(clip: Clip, specs: Specs) -> dict[str, Image]:
    return {name: spec.crops(clip) for name, spec in specs.items()}


def make_tensors(crops: Mapping[str, Image], specs: Specs) -> dict[str, Floats]:
    return {name: spec.tensor(crops[name]) for name, spec in specs.items()}
