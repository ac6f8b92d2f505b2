"""One step of training, for any family of networks."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError, SetupError
from mer_trainer.augment import augment, mix
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.lessons import Lesson, plan_lessons
from mer_trainer.models.network import IdentityAdversary, Network
from mer_trainer.pretrained import Trained, inherit, widen
from mer_trainer.recipes import Recipe

_WARM_UP = 0.05  # of a cosine schedule
_MAX_GRADIENT_NORM = 1.0
_PREDICTION_BATCH = 32
_HOLD_OUT_TRIES = 20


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
    parts = [network(*batch) for batch in data.batches(_PREDICTION_BATCH, device)]
    return {name: torch.cat([part[name] for part in parts]).cpu() for name in network.sizes}


class Learner:
    """The network, its adversary and their optimiser, and any lessons that come before them.

    Every random choice follows from the seed and the step, so stopping changes nothing.

    Attributes:
        batches: The steps in one epoch. Likewise `total`, in all.
        step: How many have been taken.
        inherited: Marks of the samples that the model it starts from has learnt.
    """

    def __init__(self, recipe: Recipe, data: Dataset, device: str = "auto") -> None:
        vocabulary = data.vocabulary
        data, self._calibration = _hold_out(data, recipe.model.held_out_share, recipe.seed)
        self._recipe, self._data, self._device = recipe, data, pick_device(device)
        self.batches = max(len(data) // recipe.batch_size, 1)
        self.step, self.total = 0, recipe.epochs * self.batches

        start = Trained.load(recipe.start_from) if recipe.start_from else None
        vocabulary = widen(vocabulary, start.network.vocabulary) if start else vocabulary
        self.inherited = start.seen if start else []
        torch.manual_seed(recipe.seed)
        self.network = recipe.network(vocabulary)
        self._subjects, self._targets = data.subjects(), data.targets(vocabulary)
        if not recipe.adversary_weight:  # a corpus of photos has as many subjects as samples
            self._subjects.zero_()
        self._adversary = IdentityAdversary(
            self.network.backbone.width, int(self._subjects.max()) + 1, recipe.dropout
        )
        self._both = nn.ModuleDict({"network": self.network, "adversary": self._adversary})
        self._both.to(self._device)
        if start:
            inherit(self.network, start.network)
            self._hold_to_start(same_labels=vocabulary.labels == start.network.vocabulary.labels)
        else:
            self.network.backbone.load_pretrained()
        self._lessons = plan_lessons(recipe, self.network.backbone, data)
        self._lessons_finished = False
        self._order: tuple[int, list[Floats]] = (-1, [])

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
        if self._device.type == "cpu" and not self.network.backbone.mixes_on_cpu:
            self._mixed = False

        self._parts: dict[str, nn.Module] = dict(self._both.items())
        self._optimisers: dict[str, torch.optim.Optimizer] = {"optimiser": self._optimiser}
        for index, lesson in enumerate(self._lessons):
            self._parts[f"lesson{index}"] = lesson.to(self._device)
            self._optimisers[f"optimiser{index}"] = lesson.optimiser

    def lessons(self) -> Iterator[tuple[Lesson, float]]:
        """Take the lessons' steps that remain, and yield the loss of each. `steps` does so too."""
        if self._lessons_finished:
            return
        for index, lesson in enumerate(self._lessons):
            # Once the classifier has begun, more epochs do not reopen a lesson.
            while not self.step and (done := int(lesson.done)) < lesson.total:
                lesson.optimiser.param_groups[0]["lr"] = lesson.rate * _cosine(done / lesson.total)
                loss = lesson.backward(np.random.default_rng([self._recipe.seed, index, done]))
                _check_finite(loss, f"while {lesson.title} learnt")
                lesson.optimiser.step()
                lesson.optimiser.zero_grad()
                lesson.done += 1
                yield lesson, loss
            lesson.finish()
        self._lessons_finished = True

    def steps(self) -> Iterator[float]:
        """Take the steps that remain, and yield the loss of each, without the adversary's."""
        for _ in self.lessons():
            pass
        while self.step < self.total:
            epoch, batch = divmod(self.step, self.batches)
            torch.manual_seed(self._recipe.seed * 1_000_003 + self.step)
            loss = self._learn(self._epoch(epoch)[batch].tolist())
            _check_finite(loss, f"in epoch {epoch + 1}")
            self.step += 1
            if self.step == self.total:
                self._calibrate()
            yield loss

    def tensors(self) -> dict[str, Tensor]:
        weights = {
            f"{part}.{name}": tensor
            for part, module in self._parts.items()
            for name, tensor in module.state_dict().items()
        }
        moments = {
            f"{part}.{index}.{name}": tensor
            for part, optimiser in self._optimisers.items()
            for index, state in optimiser.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        return weights | moments

    def restore(self, checkpoint: Checkpoint) -> None:
        for part, module in self._parts.items():
            module.load_state_dict(checkpoint.part(part))
        for part, optimiser in self._optimisers.items():
            state = optimiser.state_dict()
            for key, tensor in checkpoint.part(part).items():
                index, name = key.split(".")
                state["state"].setdefault(int(index), {})[name] = tensor
            optimiser.load_state_dict(state)
        self.step = checkpoint.info.step

    def _hold_to_start(self, *, same_labels: bool) -> None:
        """Where the data is silent, the network should go on saying what it does now."""
        for name, said in predict(self.network, self._data).items():
            target = self._targets[name]
            if name == "scores" and same_labels:
                target = target.lerp(said * target.sum(dim=1, keepdim=True), self._recipe.anchor)
            self._targets[name] = said.where(target.isnan(), target)

    def _epoch(self, epoch: int) -> list[Floats]:
        """The rows of each of its batches."""
        if self._order[0] != epoch:
            rng, count = np.random.default_rng([self._recipe.seed, epoch]), len(self._data)
            if self._recipe.weighted_sampler:
                labels = [sample.label for sample in self._data.samples]
                _, kinds, sizes = np.unique(labels, return_inverse=True, return_counts=True)
                rows = rng.choice(count, count, p=1 / (len(sizes) * sizes[kinds]))
            else:
                rows = rng.permutation(count)
            self._order = epoch, np.array_split(rows, self.batches)
        return self._order[1]

    def _learn(self, rows: Sequence[int]) -> float:
        recipe, device, progress = self._recipe, self._device, self.step / self.total
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * self._rate_share()
        self._enter_training_mode()

        targets = {name: target[rows].to(device) for name, target in self._targets.items()}
        with device:
            inputs = dict(zip(recipe.inputs, self._data.batch(rows, device), strict=True))
            for lesson in self._lessons:
                inputs = lesson.present(rows, inputs)
            batch = list(augment(inputs, recipe).values())
            if recipe.mix_share:
                (spec,) = recipe.inputs.values()
                batch[0], targets = mix(batch[0], targets, recipe.mix_share, is_flow=spec.is_flow)

        with torch.autocast(device.type, torch.bfloat16, enabled=bool(self._mixed)):
            features = self.network.backbone(*batch).float()
        losses = [
            self._loss(name, logits[name], targets[name])
            for logits in self.network.branches(features)
            for name in targets
        ]
        loss = torch.stack(losses).sum()
        identity = self._adversary(features, progress)
        identity_loss = functional.cross_entropy(identity, self._subjects[rows].to(device))

        self._optimiser.zero_grad()
        (loss + recipe.adversary_weight * identity_loss).backward()
        nn.utils.clip_grad_norm_(self._both.parameters(), _MAX_GRADIENT_NORM)
        self._optimiser.step()
        return loss.item()

    def _rate_share(self) -> float:
        if self._recipe.schedule == "constant":
            return 1
        period = min(self._recipe.restart_epochs * self.batches or self.total, self.total)
        return _cosine(self.step % period / period)

    def _calibrate(self) -> None:
        batches = self._calibration.batches(_PREDICTION_BATCH, self._device)
        targets = self._calibration.targets(self.network.vocabulary)
        self.network.eval().calibrate(batches, targets["scores"])

    def _enter_training_mode(self) -> None:
        self._both.train()
        if self._recipe.start_from:  # a bundle's batch norms are folded, and must stay as they are
            for module in self.network.modules():
                if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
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


def _hold_out(data: Dataset, share: float, seed: int) -> tuple[Dataset, Dataset]:
    """The samples to learn from, and other subjects' to calibrate on.

    Both need every label. Where too few subjects have each, all samples serve for both.
    """
    subjects, labels = data.subjects().numpy(), np.array([each.label for each in data.samples])
    rng, count = np.random.default_rng(seed), subjects.max() + 1
    for _ in range(_HOLD_OUT_TRIES if share else 0):
        held = np.isin(subjects, rng.permutation(count)[: math.ceil(share * count)])
        if set(labels[held]) == set(labels[~held]):
            rest, apart = (np.flatnonzero(side).tolist() for side in (~held, held))
            return data.subset(rest), data.subset(apart)
    return data, data


def _check_finite(loss: float, when: str) -> None:
    if not math.isfinite(loss):
        raise InputError(f"training diverged {when}: lower the recipe's rates")


def _cosine(progress: float) -> float:
    return min((progress + 1e-3) / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2
