"""The three systems besides MiER-CvT, small enough to train in seconds and with no downloads."""

from typer.testing import CliRunner

from mer_sdk.cli import build_app
from mer_trainer.recipes import load_recipe

SMALL = {
    "dscen": [
        "model.pretrained=",
        "model.width=4",
        "model.gan_width=2",
        "model.gan_blocks=1",
        "inputs.frame.size=32",
        "inputs.flow.size=32",
        "inputs.flow.phases=[0, 0.5, 1, 2]",
    ],
    "attention-resnet10": [
        "model.width=4",
        "model.flow_width=2",
        "inputs.frames.size=32",
        "inputs.frames.phases=[0, 1, 2]",
    ],
    "dffvit": [
        "model.pretrained=",
        "model.width=4",
        "model.encoder_pretrained=",
        "model.encoder_width=24",
        "model.layers=2",
        "inputs.photo.size=64",
    ],
}


def small_recipe(name, *assignments, epochs=1):
    return load_recipe(name, [*SMALL[name], *assignments], epochs=epochs)


def small_options(name):
    return [name, "--epochs", 1, *(f"--set={assignment}" for assignment in SMALL[name])]


def mer_here(*arguments):
    """The command's stdout. It runs in this process, which has imported torch already."""
    done = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def train_and_export(name, data, folder):
    """Makes `folder`/run and `folder`/bundle."""
    mer_here("train", *small_options(name), "--data", data, "--out", folder / "run")
    mer_here("export", folder / "run", "--out", folder / "bundle")
    return folder
