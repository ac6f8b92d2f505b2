"""Where DFFViT looks in a photo, stage by stage."""

from pathlib import Path

import cv2
import torch
from matplotlib.figure import Figure

from mer_sdk.faces.yunet import load_detector
from mer_sdk.features import InputSpec
from mer_sdk.files import staged
from mer_trainer.corpora.photos import LazyCrops, Photo
from mer_trainer.explanation.drawing import describe_scores
from mer_trainer.models.dffvit import DffVit
from mer_trainer.models.network import Network


@torch.no_grad()
def draw_attention(network: Network, spec: InputSpec, photo: Path, out: Path) -> dict[str, float]:
    """Write the face beside each stage's map. Returns the scores."""
    backbone = network.backbone
    assert isinstance(backbone, DffVit)
    crop = LazyCrops(Photo.find(photo, load_detector()), spec).make()
    batch = torch.from_numpy(crop).float()[None]
    scores = dict(zip(network.vocabulary.labels, network(batch)["scores"][0].tolist(), strict=True))
    maps = backbone.attention_maps(batch)

    seen = slice(backbone.margin, spec.size - backbone.margin)
    face = crop.transpose(1, 2, 0)[seen, seen]
    figure = Figure((3 * (1 + len(maps)), 3.6), layout="constrained")
    for axes, title in zip(figure.subplots(1, 1 + len(maps)), ["Input", *maps], strict=True):
        axes.imshow(face, cmap="gray")
        if title in maps:
            heat = cv2.resize(maps[title][0].numpy(), face.shape[:2], interpolation=cv2.INTER_CUBIC)
            axes.imshow(heat, cmap="turbo", alpha=0.45)
        axes.set_title(title)
        axes.set_axis_off()
    figure.supxlabel(describe_scores(scores), parse_math=False, wrap=True)
    with staged(out) as path:
        figure.savefig(path, dpi=110)
    return scores
