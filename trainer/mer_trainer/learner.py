"""One step of training, for any family of networks."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mer_sdk.errors import InputError, SetupError
from mer_trainer.augment import augment, mix
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.models.network import IdentityAdversary, Network
from mer_trainer.pretrained import inherit, load_network, widen
from mer_trainer.recipes import Recipe

_WARM_UP = 0.05  # of a cosine schedule
_MAX_GRADIENT_NORM = 1.0
_PREDICTION_BATCH = 32


def pick_device(name: str = "auto") -> torch.device:
    """A GPU that was asked for is never replaced by the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise SetupError("torch finds no GPU: install its CUDA build, or use --device cpu")
    return torch.device(name)


@torch.no_grad()
def predict(network: Network, data: Dataset) -> dict[str, Tensor]:
    """The network's probabilities for every sample, on the CPU."""
    device = next(network.eval().parameters()).device
    batches = np.array_split(np.arange(len(data)), -(-len(data) // _PREDICTION_BATCH))
    parts = [network(*data.batch(rows.tolist(), device)) for rows in batches]
    return {name: torch.cat([part[name] for part in parts]).cpu() for name in network.sizes}


class Learner:
    """The network, its adversary and their optimiser.

    Every random choice follows from the seed and the step, so stopping changes nothing.

    Attributes:
        batches: The steps in one epoch. Likewise `total`, in all.
        step: How many have been taken.
    """

    def __init__(self, recipe: Recipe, data: Dataset, device: str = "auto") -> None:
        self._recipe, self._data, self._device = recipe, data, pick_device(device)
        self.batches = max(len(data) // recipe.batch_size, 1)
        self.step, self.total = 0, recipe.epochs * self.batches

        start = load_network(recipe.start_from) if recipe.start_from else None
        vocabulary = widen(data.vocabulary, start.vocabulary) if start else data.vocabulary
        torch.manual_seed(recipe.seed)
        self.network = recipe.network(vocabulary)
        self._subjects, self._targets = data.subjects(), data.targets(vocabulary)
        self._adversary = IdentityAdversary(
            self.network.backbone.width, int(self._subjects.max()) + 1, recipe.dropout
        )
        self._both = nn.ModuleDict({"network": self.network, "adversary": self._adversary})
        self._both.to(self._device)
        if start:
            inherit(self.network, start)
            # Where the data is silent, the network is held to what it said at the start.
            for name, said in predict(self.network, data).items():
                self._targets[name] = said.where(self._targets[name].isnan(), self._targets[name])

        counts = self._targets["scores"].sum(dim=0)
        weights = counts**-recipe.balance
        self._label_weights = (weights * counts.sum() / (weights @ counts)).to(self._device)

        stem = self.network.backbone.stem_parameters()
        rest = [p for p in self.network.backbone.parameters() if all(p is not s for s in stem)]
        heads = [*self.network.head.parameters(), *self._adversary.parameters()]
        self._rates = [recipe.stem_rate, recipe.backbone_rate, recipe.head_rate]
        self._optimiser = torch.optim.AdamW(
            [{"params": group} for group in (stem, rest, heads)],
            weight_decay=recipe.weight_decay,
            fused=True,
        )
        self._mixed = recipe.mixed_precision
        if self._mixed is None:
            on_gpu = self._device.type == "cuda"
            self._mixed = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)

    def steps(self) -> Iterator[float]:
        """Take the steps that remain, and yield the loss of each, without the adversary's."""
        while self.step < self.total:
            epoch, batch = divmod(self.step, self.batches)
            order = np.random.default_rng([self._recipe.seed, epoch]).permutation(len(self._data))
            torch.manual_seed(self._recipe.seed * 1_000_003 + self.step)
            loss = self._learn(np.array_split(order, self.batches)[batch].tolist())
            if not math.isfinite(loss):
                raise InputError(
                    f"training diverged in epoch {epoch + 1}: lower the recipe's rates"
                )
            self.step += 1
            yield loss

    def tensors(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser.{index}.{name}": tensor
            for index, state in self._optimiser.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        return self._both.state_dict() | moments

    def restore(self, checkpoint: Checkpoint) -> None:
        for name, module in self._both.items():
            module.load_state_dict(checkpoint.part(name))
        optimiser = self._optimiser.state_dict()
        for key, tensor in checkpoint.part("optimiser").items():
            index, name = key.split(".")
            optimiser["state"].setdefault(int(index), {})[name] = tensor
        self._optimiser.load_state_dict(optimiser)
        self.step = checkpoint.info.step

    def _learn(self, rows: Sequence[int]) -> float:
        recipe, device, progress = self._recipe, self._device, self.step / self.total
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * (_cosine(progress) if recipe.schedule == "cosine" else 1)
        self._enter_training_mode()

        targets = {name: target[rows].to(device) for name, target in self._targets.items()}
        with device:
            (motion,) = self._data.batch(rows, device)
            motion = augment(motion, recipe)
            if recipe.mix_share:
                motion, targets = mix(motion, targets, recipe.mix_share)

        with torch.autocast(device.type, torch.bfloat16, enabled=bool(self._mixed)):
            features = self.network.backbone(motion).float()
        logits = self.network.logits(features)
        losses = [self._loss(name, logits[name], targets[name]) for name in targets]
        loss = torch.stack(losses).sum()
        identity = self._adversary(features, progress)
        identity_loss = functional.cross_entropy(identity, self._subjects[rows].to(device))

        self._optimiser.zero_grad()
        (loss + recipe.adversary_weight * identity_loss).backward()
        nn.utils.clip_grad_norm_(self._both.parameters(), _MAX_GRADIENT_NORM)
        self._optimiser.step()
        return loss.item()

    def _enter_training_mode(self) -> None:
        self._both.train()
        if self._recipe.start_from:  # a bundle's batch norms are folded, and must stay as they are
            for module in self.network.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.eval()

    def _loss(self, name: str, logits: Tensor, target: Tensor) -> Tensor:
        if name == "scores":
            # Smoothed here, so that a sample with no label, whose row is zero, stays out of it.
            smoothed = target.lerp(target.mean(dim=1, keepdim=True), self._recipe.label_smoothing)
            return functional.cross_entropy(logits, smoothed, self._label_weights)
        known = ~target.isnan()
        total = functional.binary_cross_entropy_with_logits(
            logits[known], target[known], reduction="sum"
        )
        # Between a sum and a mean, so that many action units neither swamp the label nor vanish.
        return total / len(target) / math.sqrt(target.shape[1])


def _cosine(progress: float) -> float:
    return min((progress + 1e-3) / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
