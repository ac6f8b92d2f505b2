"""The manual's programs run, `mer` takes its commands, and its links lead somewhere."""

import re
import shlex

import pytest
import typer

from footage import ROOT
from mer_sdk.cli import build_app
from mer_trainer.recipes import load_recipe

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("sdk/**/*.md")]


def blocks(language):
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


@pytest.mark.parametrize("program", blocks("python"))
def test_a_program_runs(program, tmp_path, monkeypatch, capsys):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    exec(program, {})
    assert bool(capsys.readouterr().out) == ("print(" in program)


@pytest.mark.parametrize("script", blocks("sh"))
def test_a_scripts_commands_and_options_exist(script):
    verbs = typer.main.get_command(build_app()).commands
    for command in re.findall(r"(?:^|&& )mer ((?:'[^']*'|[^\n&#>])+)", script, re.MULTILINE):
        verb, *arguments = shlex.split(command)
        verbs[verb].make_context(verb, arguments)


@pytest.mark.parametrize("text", blocks("toml"))
def test_a_recipe_loads(text, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    assert load_recipe(str(tmp_path / "mine.toml")).name == "mine"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
