"""The networks of DSCEN, attention ResNet-10 and DFFViT, and the weights that they start from."""

from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file

from mer_sdk.bundle import Vocabulary
from mer_sdk.errors import InputError
from mer_trainer.augment import augment, mix
from mer_trainer.models.attention_resnet10 import Attention3d
from mer_trainer.models.liteflownet import LiteFlowNet, cost_volume, warp
from mer_trainer.models.resnet import ResNet18
from mer_trainer.models.vit import Encoder, rollout
from mer_trainer.recipes import load_recipe
from systems import small_recipe

VOCABULARY = Vocabulary(labels=("a", "b", "c"))
ABLATIONS = {
    "dscen": [
        "model.streams=frame",
        "model.streams=flow",
        "model.magnitude=true",
        "model.fusion=mean",
        "inputs.flow.phases=[0, 1]",
    ],
    "attention-resnet10": [
        "model.attention=[]",
        "model.attention=['time']",
        "model.streams=frames",
        "model.streams=flow",
        "inputs.frames.colour=false",
    ],
    "dffvit": ["model.dff=false", "model.layers=0", "model.layers=1", "model.heads=2"],
}


def scores(recipe):
    torch.manual_seed(0)
    network = recipe.network(VOCABULARY).eval()
    return network(*(255 * torch.rand(2, *spec.shape) for spec in recipe.inputs.values()))["scores"]


@pytest.mark.parametrize(
    ("name", "setting"), [(name, setting) for name, each in ABLATIONS.items() for setting in each]
)
def test_each_ablation_is_another_working_network(name, setting):
    ablated = scores(small_recipe(name, setting))
    torch.testing.assert_close(ablated.sum(dim=1), torch.ones(2))
    assert not torch.equal(ablated, scores(small_recipe(name)))


@pytest.mark.parametrize(
    ("name", "setting", "cause"),
    [
        ("dscen", "inputs.frame.phases=[0, 1]", "one phase"),
        ("dscen", "mix_share=0.5", "one motion map"),
        ("attention-resnet10", "inputs.frames.size=100", "multiple of 32"),
        ("attention-resnet10", "inputs.frames.magnification.alpha=-1", "alpha must be"),
        ("dffvit", "model.heads=7", "do not divide"),
        ("dffvit", "model.family=vit", "dffvit"),
        ("mier-cvt", "inputs.motion.kind=photo", "MiER-CvT needs"),
    ],
)
def test_a_recipe_that_cannot_work_names_the_cause(name, setting, cause):
    with pytest.raises(InputError, match=cause):
        load_recipe(name, [setting])


def test_the_tenfold_augmentation_has_ten_views_and_turns_only_flow():
    torch.manual_seed(0)
    frames, flow = torch.full((300, 2, 3, 8, 8), 7.0), torch.zeros(300, 1, 2, 8, 8)
    flow[:, :, 0] = 1
    seen = augment({"frames": frames, "flow": flow}, load_recipe("attention-resnet10"))
    torch.testing.assert_close(seen["frames"], frames)
    u, v = seen["flow"][:, 0, :, 4, 4].T
    degrees = set((v.atan2(u).rad2deg().round() % 360).tolist())
    assert degrees == {(side + turn) % 360 for side in (0, 180) for turn in (-10, -5, 0, 5, 10)}


def test_mixed_photos_blend_as_their_labels_do():
    torch.manual_seed(0)
    photos, labels = torch.tensor([0.0, 200]).view(2, 1, 1, 1).expand(2, 3, 4, 4), torch.eye(2)
    mixed, targets = mix(photos, {"scores": labels}, share=1, is_flow=False)
    assert not torch.equal(mixed, photos)
    torch.testing.assert_close(mixed[:, 0, 0, 0], 200 * targets["scores"][:, 1])


def test_3d_attention_starts_neutral_and_shares_out_each_axis():
    video, attention = torch.ones(1, 4, 3, 5, 5), Attention3d((4, 3, 5, 5), ("time", "space"))
    torch.testing.assert_close(attention(video), video)
    attention.layers["time"].bias.data[:] = torch.tensor([1.0, 1, 4]).log()
    torch.testing.assert_close(attention(video)[0, 0, :, 0, 0], torch.tensor([0.5, 0.5, 2]))


@given(st.integers(-3, 3), st.integers(-3, 3))
def test_the_cost_volume_and_the_warp_agree_on_a_shift(right, down):
    first = torch.randn(1, 64, 12, 16, generator=torch.Generator().manual_seed(0))
    second = first.roll((down, right), dims=(2, 3))
    assert cost_volume(first, second)[0, :, 6, 8].argmax() == 7 * (down + 3) + right + 3
    flow = torch.tensor([right, down]).float().view(1, 2, 1, 1).expand(1, 2, 12, 16)
    inner = (..., slice(3, -3), slice(3, -3))
    torch.testing.assert_close(warp(second, flow)[inner], first[inner], atol=1e-4, rtol=0)


def published_liteflownet(prefix):
    """Random tensors with the names and shapes of the published weights' PyTorch conversion."""
    shapes = {}

    def chain(name, channels, kernels, step=2):
        for index, kernel in enumerate(kernels):
            sides = kernel if isinstance(kernel, tuple) else (kernel, kernel)
            layer = f"{name}.{step * index}" if step else name
            shapes[f"{layer}.weight"] = (channels[index + 1], channels[index], *sides)
            shapes[f"{layer}.bias"] = (channels[index + 1],)

    pyramid = [(3, 32), (32, 32, 32, 32), (32, 64, 64), (64, 96, 96), (96, 128), (128, 192)]
    for word, channels in zip(["One", "Two", "Thr", "Fou", "Fiv", "Six"], pyramid, strict=True):
        chain(f"Features.{word}", channels, [7 if word == "One" else 3] * (len(channels) - 1))
    for level, (width, k) in enumerate(zip((32, 64, 96, 128, 192), (7, 5, 5, 3, 3), strict=True)):
        match, refine, smooth = (
            f"{unit}.{level}" for unit in ("Matching", "Subpixel", "Regularization")
        )
        chain(f"{match}.Main", (49, 128, 64, 32, 2), (3, 3, 3, k))
        chain(f"{refine}.Main", (2 * max(width, 64) + 2, 128, 64, 32, 2), (3, 3, 3, k))
        chain(f"{smooth}.Main", (max(width, 128) + 3, 128, 128, 64, 64, 32, 32), [3] * 6)
        chain(f"{smooth}.Dist", (32, k * k, k * k), [(k, 1), (1, k)] if level < 3 else [k], step=1)
        for axis in "XY":
            chain(f"{smooth}.Scale{axis}", (k * k, 1), [1], step=0)
        for unit in (match, refine) if level == 0 else ():
            chain(f"{unit}.Feat", (32, 64), [1])
        if level < 2:
            shapes[f"{match}.Upcorr.weight"] = (49, 1, 4, 4)
        if level < 3:
            chain(f"{smooth}.Feat", (width, 128), [1])
        if level < 4:
            shapes[f"{match}.Upflow.weight"] = (2, 1, 4, 4)
    return {
        ".".join(prefix * part[0].isupper() + part for part in name.split(".")): torch.randn(shape)
        for name, shape in shapes.items()
    }


@pytest.mark.parametrize("prefix", ["module", "net"])
def test_liteflownet_takes_every_published_weight(tmp_path, prefix):
    torch.save(published := published_liteflownet(prefix), file := tmp_path / "network.pytorch")
    network = LiteFlowNet()
    network.load_pretrained(str(file))
    sums = [
        sorted(w.sum().item() for w in each) for each in (published.values(), network.parameters())
    ]
    assert sums[0] == sums[1]
    assert network.unit_px == 20
    with pytest.raises(InputError, match="does not fit this LiteFlowNet"):
        LiteFlowNet(8).load_pretrained(str(file))


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_a_file_of_weights_runs_no_code_and_a_bad_one_is_named(tmp_path):
    torch.save({"conv1.weight": Trap(tmp_path / "ran")}, tmp_path / "trap.pth")
    (tmp_path / "cut.safetensors").write_bytes(b"\x10\0\0")
    for name in ("trap.pth", "cut.safetensors"):
        with pytest.raises(InputError, match=f"{name} is neither"):
            ResNet18(width=2).load_pretrained(str(tmp_path / name))
    assert not (tmp_path / "ran").exists()
    for source in (tmp_path, "weights/absent.pth"):
        with pytest.raises(InputError, match="no such file"):
            ResNet18(width=2).load_pretrained(str(source))


def test_a_flow_stream_answers_as_the_colour_network_would_to_grey(tmp_path):
    colour, stacked = ResNet18(3, width=2).eval(), ResNet18(20, width=2).eval()
    save_file(colour.state_dict(), tmp_path / "model.safetensors")
    stacked.load_pretrained(str(tmp_path), colour=False)
    plane = torch.randn(1, 1, 32, 32)
    torch.testing.assert_close(
        stacked(plane.expand(1, 20, -1, -1)), colour(plane.expand(1, 3, -1, -1))
    )


def test_a_vit_from_a_folder_computes_what_torchs_own_layer_does(tmp_path):
    torch.manual_seed(0)
    theirs = torch.nn.TransformerEncoderLayer(8, 2, 32, 0, "gelu", 1e-6, True, norm_first=True)
    first, position = torch.randn(2, 1, 1, 8)
    weights = {
        "embeddings.cls_token": first,
        "embeddings.position_embeddings": position.repeat(1, 17, 1),
    }
    for kind in ("weight", "bias"):
        weights[f"layernorm.{kind}"] = getattr(torch.nn.LayerNorm(8), kind)
        thirds = getattr(theirs.self_attn, f"in_proj_{kind}").chunk(3)
        named = dict(
            zip(
                (f"attention.attention.{n}" for n in ("query", "key", "value")), thirds, strict=True
            )
        )
        for name, part in {
            "attention.output.dense": theirs.self_attn.out_proj,
            "intermediate.dense": theirs.linear1,
            "output.dense": theirs.linear2,
            "layernorm_before": theirs.norm1,
            "layernorm_after": theirs.norm2,
        }.items():
            named[name] = getattr(part, kind)
        weights |= {f"encoder.layer.0.{name}.{kind}": tensor for name, tensor in named.items()}
    save_file(
        {f"vit.{n}": t.detach().clone() for n, t in weights.items()}, tmp_path / "model.safetensors"
    )

    ours, maps = Encoder(side=2, width=8, layers=1, heads=2), torch.randn(1, 8, 2, 2)
    ours.load_pretrained(str(tmp_path))
    tokens = theirs(torch.cat([first, maps.flatten(2).mT], dim=1) + position)
    torch.testing.assert_close(ours(maps)[0], torch.layer_norm(tokens[:, 0], [8], eps=1e-6))
    Encoder(side=2, width=8, layers=3, heads=4).load_pretrained(str(tmp_path))


def test_rollout_follows_attention_through_the_layers():
    # In the last layer the class token looks at place 1, which in the first looked at place 2.
    first, last = (torch.eye(4)[order][None, None] for order in ([0, 2, 2, 3], [1, 1, 2, 3]))
    assert rollout([first, last]).tolist() == [[0.25, 0.25, 0]]


@pytest.mark.parametrize("labels", [2, 3])
def test_the_svm_trusts_the_stream_that_is_right(labels):
    torch.manual_seed(0)
    network = small_recipe("dscen").network(Vocabulary(labels=tuple("abc"[:labels]))).eval()
    network.backbone = torch.nn.Identity()
    truth, guess = torch.nn.functional.one_hot(torch.randint(labels, (2, 200))).float()
    network.head[-1].weight.data[:] = torch.eye(labels, 32).repeat(1, 2)
    # The frame stream is sure of a random label, and the flow stream leans to the true one.
    features = torch.cat([9 * guess @ torch.eye(labels, 32), truth @ torch.eye(labels, 32)], dim=1)

    def accuracy():
        return (network(features)["scores"].argmax(dim=1) == truth.argmax(dim=1)).float().mean()

    assert accuracy() < 0.6
    network.calibrate([[features]], truth)
    assert accuracy() == 1
