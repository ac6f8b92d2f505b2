"""A bundle on a device: from a movement to a prediction, or to an abstention."""

from mer_sdk.arrays import Floats
from mer_sdk.backends import Outputs, Runner, open_runner
from mer_sdk.bundle import Bundle
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError
from mer_sdk.features import Clip, Needs, adopt_motion_map, is_coherent, lone_map, make_crops
from mer_sdk.types import Prediction

# Below this probability of any expression, the model abstains. It is low because a ready map has no
# amplitude to go by, and whoever asks about one has reason to think that something is in it.
_ABSTAIN_BELOW = 0.15


class Classifier:
    def __init__(self, bundle: Bundle, device: Device, config: Config) -> None:
        self._specs = bundle.manifest.inputs
        self.needs = Needs.of(self._specs)
        self.vocabulary = bundle.manifest.vocabulary
        self._emotions = config.emotions
        self._runner: Runner | None = open_runner(bundle, device, config)

    @property
    def runner(self) -> Runner:
        if self._runner is None:
            raise InputError("the Recognizer is closed")
        return self._runner

    def close(self) -> None:
        runner, self._runner = self._runner, None
        if runner is not None:
            runner.close()

    def of_clip(self, clip: Clip, least: float = _ABSTAIN_BELOW) -> tuple[Prediction, float]:
        """The prediction for a movement, and the probability that it is an expression at all.

        Below `least` of that, it abstains.
        """
        return self._predict(self.runner.run_crops(make_crops(clip, self._specs)), least)

    def of_motion_map(self, uvs: Floats) -> Prediction:
        name, spec = lone_map(self._specs)
        motion = adopt_motion_map(uvs, spec)
        if not is_coherent(motion):
            return self.of_stillness()
        return self._predict(self.runner.run({name: motion[None]}), _ABSTAIN_BELOW)[0]

    def of_stillness(self) -> Prediction:
        """The network would normalise noise into a signal, so it is not asked."""
        labels = self.vocabulary.labels if self._emotions else ()
        return Prediction(
            label=None,
            confidence=0.0,
            scores={label: 1 / len(labels) for label in labels},
            action_units=dict.fromkeys(self.vocabulary.action_units, 0.0),
        )

    def _predict(self, outputs: Outputs, least: float) -> tuple[Prediction, float]:
        rows = {name: values[0].astype(float) for name, values in outputs.items()}
        presence = rows["presence"].item() if "presence" in rows else 1.0
        # The scores assume an expression. As far as there may be none, they say nothing.
        given, present = rows["scores"] / rows["scores"].sum(), presence >= least
        weight = presence if present else min(presence, _ABSTAIN_BELOW)
        blended = weight * given + (1 - weight) / len(given)
        scores = dict(zip(self.vocabulary.labels, blended.tolist(), strict=True))
        units = rows["action_units"].tolist() if "action_units" in rows else []

        label = max(scores, key=scores.__getitem__) if present and self._emotions else None
        prediction = Prediction(
            label=label,
            confidence=0.0 if label is None else scores[label],
            scores=scores if self._emotions else {},
            action_units=dict(zip(self.vocabulary.action_units, units, strict=True)),
        )
        return prediction, presence
