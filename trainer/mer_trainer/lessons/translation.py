"""CycleGAN learns to redraw each half of the training samples in the manner of the other.

The paper does not say between which two sets it translates. They must differ, but not in label, as
a redrawn sample keeps its own. For frames they are the two halves of the subjects who look least
alike. For flow they are each label's fainter and stronger movements.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mer_sdk.arrays import Floats
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.lessons.lesson import Lesson
from mer_trainer.models.cyclegan import CycleGan
from mer_trainer.models.dscen import DscenSettings
from mer_trainer.models.scaling import flow_spread
from mer_trainer.recipes import Recipe

_BATCH = 2  # from each set
_RATE, _BETAS = 4e-4, (0.5, 0.999)  # the cosine schedule makes the mean rate CycleGAN's own


class TranslationLesson(Lesson):
    """For one input. A stack of flow is one image of many channels, so its maps stay in step.

    Attributes:
        generated: After `finish`, every sample as redrawn.
    """

    def __init__(self, recipe: Recipe, settings: DscenSettings, data: Dataset, name: str) -> None:
        steps = math.ceil(recipe.epochs * len(data) * settings.gan_passes / (2 * _BATCH))
        super().__init__(f"CycleGAN on {name}", steps, _RATE)
        self._name, self._share = name, settings.generated_share
        self._is_flow = recipe.inputs[name].is_flow
        self._samples = np.asarray(data.inputs[name])
        count, channels, _, _ = self._samples.shape[1:]
        self._channels = 2 if self._is_flow else channels
        self.gan = CycleGan(count * self._channels, settings.gan_width, settings.gan_blocks)
        self.optimiser = torch.optim.Adam(self.parameters(), betas=_BETAS, fused=True)
        if self._is_flow:
            sizes = self.each(lambda maps: flow_spread(maps[:, :, :2]).flatten(), self._samples)
            self._sets = _by_size(sizes, [sample.label for sample in data.samples])
        else:
            looks = self.each(self._thumbnail, self._samples)
            self._sets = _by_looks(looks, data.subjects().numpy())

    def backward(self, rng: np.random.Generator) -> float:
        batches = (self.tensor(self._samples[rng.choice(rows, _BATCH)]) for rows in self._sets)
        drawing, judging = self.gan.losses(*map(self._image, batches))
        drawing.backward(inputs=list(self.gan.generators.parameters()), retain_graph=True)
        judging.backward(inputs=list(self.gan.discriminators.parameters()))
        return drawing.item()

    def finish(self) -> None:
        self.generated = np.empty(self._samples.shape, np.float16)
        for source, rows in enumerate(self._sets):
            self.generated[rows] = self.each(partial(self._redraw, source), self._samples[rows])

    def present(self, rows: Sequence[int], inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        swapped = torch.rand(len(rows), 1, 1, 1, 1) < self._share
        generated = self.tensor(self.generated[list(rows)])
        return inputs | {self._name: generated.where(swapped, inputs[self._name])}

    def _image(self, samples: Tensor) -> Tensor:
        """N x channels x H x W, of about unit size."""
        values = samples[:, :, : self._channels]
        return (values / flow_spread(values) if self._is_flow else values / 127.5 - 1).flatten(1, 2)

    def _redraw(self, source: int, samples: Tensor) -> Tensor:
        image = self.gan.generators[source](self._image(samples))
        values = image.unflatten(1, (-1, self._channels))
        if not self._is_flow:
            return (127.5 * (values + 1)).clamp(0, 255)
        return torch.cat([values * flow_spread(samples[:, :, :2]), samples[:, :, 2:]], dim=2)

    def _thumbnail(self, samples: Tensor) -> Tensor:
        return functional.adaptive_avg_pool2d(self._image(samples), 8).flatten(1)


def _by_size(sizes: Floats, labels: list[str]) -> list[Floats]:
    """The rows on each side of their label's median."""
    kinds = np.unique(labels, return_inverse=True)[1]
    medians = np.array([np.median(sizes[kinds == kind]) for kind in range(kinds.max() + 1)])
    return np.array_split((sizes / medians[kinds]).argsort(), 2)


def _by_looks(looks: Floats, subjects: Floats) -> list[Floats]:
    """The rows on each side of the subjects' first principal component."""
    if subjects.max() == 0:  # one person's samples are all there is to tell apart
        subjects = np.arange(len(subjects))
    people = range(subjects.max() + 1)
    means = np.array([looks[subjects == one].mean(axis=0, dtype=float) for one in people])
    places = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[0][:, 0]
    halves = np.array_split(places.argsort(), 2)
    return [np.flatnonzero(np.isin(subjects, half)) for half in halves]
