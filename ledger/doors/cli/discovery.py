"""Finds a command's or a rendering's module by name, and imports no other."""

from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from types import ModuleType


def module_names(package: str) -> list[str]:
    return sorted(path.stem.rstrip("_") for path in (Path(__file__).parent / package).glob("[a-z]*.py"))


def module_named(package: str, name: str) -> ModuleType | None:
    if name not in module_names(package):
        return None
    return import_module(f"{__package__}.{package}.{name}{'_' * iskeyword(name)}")
