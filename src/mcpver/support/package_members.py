"""Finds what a package's modules define, so that adding a module needs no entry in a list."""

from collections.abc import Iterable, Iterator
from importlib import import_module
from pkgutil import iter_modules


def members_of(package: str, folders: Iterable[str]) -> Iterator[object]:
    """Imports each module of a package, in the order of their names, and gives everything in it.

    What the modules import from each other comes more than once.
    """
    for module in iter_modules(folders):
        yield from vars(import_module(f"{package}.{module.name}")).values()
