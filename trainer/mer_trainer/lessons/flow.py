"""LiteFlowNet learns from the training clips' first frames, moved in ways that are known."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mer_sdk.features import FramesSpec
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.lessons.lesson import Lesson
from mer_trainer.models.attention_resnet10 import AttentionResNet10
from mer_trainer.recipes import Recipe
from mer_trainer.synthesis.pairs import draw_pair

ESTIMATED_FLOW = "estimated flow"
"""The input that this adds. No specification makes it, as an exported network does so itself."""

_BATCH = 8
_LEVEL_WEIGHTS = (0.05, 0.1, 0.2, 0.5, 1)  # from the coarsest
_MAGNIFIED_SHARE = 0.5


class FlowLesson(Lesson):
    """An estimator that came with weights takes no steps."""

    def __init__(self, recipe: Recipe, backbone: AttentionResNet10, data: Dataset) -> None:
        settings, ((name, spec),) = backbone.settings, recipe.inputs.items()
        steps = math.ceil(recipe.epochs * len(data) * settings.flow_pairs / _BATCH)
        is_trained = settings.flow_weights or recipe.start_from
        super().__init__("LiteFlowNet", 0 if is_trained else steps, settings.flow_rate)
        assert backbone.estimator and isinstance(spec, FramesSpec)
        self._spec, self._frames = spec, np.asarray(data.inputs[name])
        # A copy learns, so that no weight belongs to two optimisers.
        self.estimator = copy.deepcopy(backbone.estimator)
        self._adopt, self._estimate = backbone.estimator.load_state_dict, backbone.flow
        self.optimiser = torch.optim.Adam(self.parameters(), fused=True)

    def backward(self, rng: np.random.Generator) -> float:
        alpha = self._spec.magnification.alpha if self._spec.magnification else 0
        alphas = alpha * rng.random(_BATCH) * (rng.random(_BATCH) < _MAGNIFIED_SHARE)
        faces = self._frames[rng.integers(len(self._frames), size=_BATCH), 0]
        pairs = [
            draw_pair(rng, face, self._spec.window, float(alpha))
            for face, alpha in zip(faces, alphas, strict=True)
        ]
        first, second, true = (self.tensor(np.stack(part)) for part in zip(*pairs, strict=True))
        errors = [_endpoint_error(flow, true) for flow in self.estimator.flows(first, second)]
        torch.stack(errors).dot(true.new_tensor(_LEVEL_WEIGHTS)).backward()
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1)
        return errors[-1].item()

    def finish(self) -> None:
        self._adopt(self.estimator.state_dict())
        self._flows = self.each(self._estimate, self._frames)

    def present(self, rows: Sequence[int], inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return inputs | {ESTIMATED_FLOW: self.tensor(self._flows[list(rows)])}


def _endpoint_error(flow: Tensor, true: Tensor) -> Tensor:
    error = flow - functional.avg_pool2d(true, true.shape[3] // flow.shape[3])
    # The constant keeps the gradient finite where there is no error.
    return (error.square().sum(dim=1) + 1e-4).sqrt().mean()
