"""Training recipes: small TOML files, built in or the user's own."""

import sys
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mer_sdk.errors import InputError
from mer_sdk.files import first_problem
from mer_trainer.recipes.schema import Recipe

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

__all__ = ["Recipe", "load_recipe"]

_Settings = dict[str, Any]


def load_recipe(name: str, assignments: Iterable[str] = (), **overrides: Any) -> Recipe:
    """The built-in recipe of that name, or the TOML file at that path.

    Args:
        name: A file may name a built-in recipe in `extends`, and give only what differs from it.
        assignments: Changes such as "model.projection=linear".
        overrides: More changes. None overrides nothing.
    """
    settings = {"name": Path(name).stem} | _read(name)
    for assignment in assignments:
        settings = _merged(settings, _parse_assignment(assignment))
    settings = _merged(
        settings, {key: value for key, value in overrides.items() if value is not None}
    )
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"recipe {name}: {first_problem(error)}") from error


def _read(name: str) -> _Settings:
    built_in = {
        file.name.removesuffix(".toml"): file
        for file in resources.files(__name__).iterdir()
        if file.name.endswith(".toml")
    }
    names = ", ".join(sorted(built_in))
    source = built_in.get(name, Path(name))
    if not source.is_file():
        raise InputError(f"no recipe {name}: give a TOML file or one of {names}")
    try:
        settings = tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"recipe {name} is not UTF-8 TOML: {error}") from error
    if not settings:
        raise InputError(f"recipe {name} is empty")
    if (parent := settings.pop("extends", None)) is None:
        return settings
    if str(parent) not in built_in:
        raise InputError(f"recipe {name}: extends must be one of {names}")
    return _merged(_read(parent), settings)


def _parse_assignment(assignment: str) -> _Settings:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"a setting is written KEY=VALUE; got {assignment}")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:  # a word or a path, whose quotes the shell has eaten
        value = text.strip()
    for part in reversed(key.split(".")):
        value = {part.strip(): value}
    return value


def _merged(base: _Settings, changes: _Settings) -> _Settings:
    return base | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
