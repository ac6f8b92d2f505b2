import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from mer_sdk.bundle import Bundle, Vocabulary
from mer_trainer.augment import transform
from mer_trainer.models.network import IdentityAdversary
from mer_trainer.pretrained import load_network
from mer_trainer.recipes import load_recipe


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return load_recipe("mier-cvt-paper").network(Vocabulary(labels=("a", "b", "c"))).eval()


def test_it_has_the_papers_size_and_cost(network):
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, 224, 224))
    assert round(sum(parameter.numel() for parameter in network.parameters()) / 1e6, 1) == 7.5
    assert round(counter.get_total_flops() / 2e9, 2) == 0.09


@torch.no_grad()
def test_a_coarse_map_is_the_same_as_its_enlargement_at_any_scale(network):
    coarse = torch.randn(2, 3, 28, 28)
    full = functional.interpolate(coarse, scale_factor=8) * 40 + 7
    features = network.backbone(coarse)
    torch.testing.assert_close(network.backbone(full), features, atol=0.01, rtol=0)
    assert (features[0] - features[1]).abs().max() > 0.5


@pytest.mark.parametrize(("progress", "strength"), [(0, 0), (0.1, 0.4621), (1, 0.9999)])
def test_the_adversary_sends_its_gradient_back_reversed(progress, strength):
    adversary, features = (
        IdentityAdversary(384, subjects=4),
        torch.randn(2, 384, requires_grad=True),
    )
    (reversed_,) = torch.autograd.grad(adversary(features, progress).sum(), features)
    (plain,) = torch.autograd.grad(adversary.head(features).sum(), features)
    torch.testing.assert_close(reversed_, -strength * plain, atol=1e-4, rtol=0)


@given(st.booleans(), st.floats(-math.pi, math.pi), st.floats(0.8, 1))
def test_an_outward_flow_stays_outward_however_it_is_turned(mirror, angle, zoom):
    y, x = torch.meshgrid(*[torch.arange(28) - 13.5] * 2, indexing="ij")
    motion = torch.stack([x, y, torch.ones_like(x)])[None]
    settings = {"mirror": mirror, "angle": angle, "zoom": zoom, "shift": [0.0, 0.0]}
    moved = transform(motion, **{name: torch.tensor([value]) for name, value in settings.items()})
    torch.testing.assert_close(moved[..., 6:-6, 6:-6], motion[..., 6:-6, 6:-6], atol=1e-3, rtol=0)


def test_a_mirror_negates_u():
    motion = torch.randn(1, 3, 28, 28)
    still = {"angle": torch.zeros(1), "zoom": torch.ones(1), "shift": torch.zeros(1, 2)}
    mirrored = transform(motion, mirror=torch.tensor([True]), **still)
    signs = torch.tensor([-1, 1, 1])[:, None, None]
    torch.testing.assert_close(mirrored, motion.flip(3) * signs, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "setting",
    [
        "strain=false",
        "projection=linear",
        "projection=conv",
        "seq_softmax=mean",
        "seq_softmax=none",
        "blocks=[1]",
        "blocks=[2, 1]",
        "widths=[128, 128, 256]",
        "stem=[7, 4, 2]",
    ],
)
@torch.no_grad()
def test_each_ablation_is_another_network(network, setting):
    torch.manual_seed(0)
    ablated = load_recipe("mier-cvt-paper", [f"model.{setting}"]).network(network.vocabulary).eval()
    motion = torch.randn(1, 3, 28, 28)
    scores = ablated(motion)["scores"]
    assert scores.sum().item() == pytest.approx(1)
    assert not torch.equal(scores, network(motion)["scores"])


@torch.no_grad()
def test_the_default_bundle_comes_back_as_the_network_it_was():
    bundle = Bundle.load()
    outputs = load_network()(torch.from_numpy(bundle.check["motion"]).float())
    for name, values in outputs.items():
        torch.testing.assert_close(values, torch.from_numpy(bundle.check[name]), atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("table", "shape"),
    [
        ({"kind": "frames"}, (1, 3)),
        ({"kind": "flow", "pairs": "from-first", "phases": [0, 1, 2]}, (2, 3)),
        ({"kind": "flow", "pairs": "from-first", "phases": [0, 0.5, 1, 1.5, 2]}, (4, 3)),
    ],
)
def test_the_ablations_of_the_input_use_every_plane(network, table, shape):
    ablated = load_recipe("mier-cvt-paper", inputs={"x": table}).network(network.vocabulary).eval()
    planes = torch.randn(1, *shape, 224, 224, requires_grad=True)
    ablated(planes)["scores"][0, 0].backward()
    assert planes.grad.abs().sum(dim=(-1, -2)).min() > 0
