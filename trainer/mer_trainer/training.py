"""The training loop. A run that is stopped and resumed ends with the same weights."""

import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mer_sdk.errors import InputError
from mer_trainer.augment import augment, mix
from mer_trainer.checkpoint import CHECKPOINT, Checkpoint, RunInfo
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.models.network import IdentityAdversary, Network
from mer_trainer.progress import Report, silent
from mer_trainer.recipes import Recipe

_WARM_UP = 0.05  # of a cosine schedule
_MAX_GRADIENT_NORM = 1.0


def train(
    recipe: Recipe, data: Dataset, run: Path, report: Report = silent, save_every_s: float = 60
) -> RunInfo:
    """Train into the folder `run`, carrying on from its checkpoint if it has one."""
    learner = _Learner(recipe, data)
    info = RunInfo(
        recipe=recipe, vocabulary=data.vocabulary, samples=len(data), data_sha256=data.fingerprint()
    )
    batches = max(len(data) // recipe.batch_size, 1)
    total = recipe.epochs * batches
    if (run / CHECKPOINT).exists():
        earlier = Checkpoint.load(run)
        _check_resumable(earlier.info, info, total, run)
        learner.restore(earlier)
        info.step, info.losses = earlier.info.step, earlier.info.losses

    saved_at = time.monotonic()
    while info.step < total:
        epoch, batch = divmod(info.step, batches)
        # Every random choice follows from the seed and the step, so there is no state to save.
        order = np.random.default_rng([recipe.seed, epoch]).permutation(len(data))
        torch.manual_seed(recipe.seed * 1_000_003 + info.step)
        loss = learner.step(
            torch.from_numpy(np.array_split(order, batches)[batch]), info.step / total
        )
        if not math.isfinite(loss):
            raise InputError(f"training diverged in epoch {epoch + 1}: lower the recipe's rates")

        if batch == 0:
            info.losses.append(0)
        info.losses[-1] += (loss - info.losses[-1]) / (batch + 1)
        info.step += 1
        if info.step == total or time.monotonic() - saved_at >= save_every_s:
            Checkpoint(info, learner.tensors()).save(run)
            saved_at = time.monotonic()
        report(f"Epoch {epoch + 1}/{recipe.epochs}, loss {info.losses[-1]:.3f}", info.step, total)
    return info


def _check_resumable(earlier: RunInfo, now: RunInfo, total: int, run: Path) -> None:
    if earlier.recipe.model_copy(update={"epochs": now.recipe.epochs}) != now.recipe:
        raise InputError(f"{run} holds a run of another recipe: choose a new folder")
    if earlier.data_sha256 != now.data_sha256:
        raise InputError(f"{run} holds a run on other data: choose a new folder")
    if earlier.step > total:
        raise InputError(f"{run} is already past epoch {now.recipe.epochs}: choose a new folder")


class _Learner:
    """The network, its adversary and their optimiser."""

    def __init__(self, recipe: Recipe, data: Dataset) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.data = recipe, data
        self.network = Network(data.vocabulary, recipe.dropout)
        self.adversary = IdentityAdversary(int(data.subjects.max()) + 1, recipe.dropout)
        self.both = nn.ModuleDict({"network": self.network, "adversary": self.adversary})

        backbone = dict(self.network.backbone.named_parameters())
        stem = backbone.pop("embeddings.0.weight")
        groups = [
            [stem],
            list(backbone.values()),
            [*self.network.head.parameters(), *self.adversary.parameters()],
        ]
        self.rates = [recipe.stem_rate, recipe.backbone_rate, recipe.head_rate]
        self.optimiser = torch.optim.AdamW(
            [{"params": group} for group in groups], weight_decay=recipe.weight_decay, fused=True
        )

    def step(self, rows: Tensor, progress: float) -> float:
        """Learn from these samples. Returns their loss, without the adversary's."""
        recipe = self.recipe
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * (_cosine(progress) if recipe.schedule == "cosine" else 1)

        motion = augment(self.data.motion[rows].float(), recipe)
        targets = {name: target[rows] for name, target in self.data.targets.items()}
        if recipe.mix_share:
            motion, targets = mix(motion, targets, recipe.mix_share)

        features = self.network.backbone(motion)
        logits = self.network.logits(features)
        loss = torch.stack(
            [self._loss(name, logits[name], targets[name]) for name in targets]
        ).sum()
        identity = self.adversary(features, progress)
        identity_loss = functional.cross_entropy(identity, self.data.subjects[rows])

        self.optimiser.zero_grad()
        (loss + recipe.adversary_weight * identity_loss).backward()
        nn.utils.clip_grad_norm_(self.both.parameters(), _MAX_GRADIENT_NORM)
        self.optimiser.step()
        return loss.item()

    def _loss(self, name: str, logits: Tensor, target: Tensor) -> Tensor:
        if name == "scores":
            # Smoothed here, so that a sample with no label, whose row is zero, stays out of it.
            smoothed = target.lerp(target.mean(dim=1, keepdim=True), self.recipe.label_smoothing)
            return functional.cross_entropy(logits, smoothed)
        known = ~target.isnan()
        total = functional.binary_cross_entropy_with_logits(
            logits[known], target[known], reduction="sum"
        )
        # Between a sum and a mean, so that many action units neither swamp the label nor vanish.
        return total / len(target) / math.sqrt(target.shape[1])

    def tensors(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser.{index}.{name}": tensor
            for index, state in self.optimiser.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        return self.both.state_dict() | moments

    def restore(self, checkpoint: Checkpoint) -> None:
        for name, module in self.both.items():
            module.load_state_dict(checkpoint.part(name))
        optimiser = self.optimiser.state_dict()
        for key, tensor in checkpoint.part("optimiser").items():
            index, name = key.split(".")
            optimiser["state"].setdefault(int(index), {})[name] = tensor
        self.optimiser.load_state_dict(optimiser)


def _cosine(progress: float) -> float:
    return min((progress + 1e-3) / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
