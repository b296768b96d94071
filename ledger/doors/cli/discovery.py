"""Finds a command or a rendering by its name, and imports nothing else."""

from importlib import import_module
from pathlib import Path
from types import ModuleType


def module_names(package: str) -> list[str]:
    return sorted(path.stem for path in (Path(__file__).parent / package).glob("[a-z]*.py"))


def module_named(package: str, name: str) -> ModuleType | None:
    return import_module(f"{__package__}.{package}.{name}") if name in module_names(package) else None
