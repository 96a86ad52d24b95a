"""Spares the command the imports that its libraries make and never use. Together they are a quarter of a short run.

Only the command does this. A program that imports mcpver may have threads that want the real modules.
"""

import sys
from importlib import import_module
from types import SimpleNamespace


def import_msgspec() -> None:
    # It loads uuid, which asks for the name of the system only to find a network card.
    _import_with_stand_in("uuid", "platform", SimpleNamespace(system=sys.platform.capitalize))
    # It takes typing_extensions where it finds it, for old Pythons.
    _import_with_stand_in("msgspec", "typing_extensions", None)


def import_argparse() -> None:
    # It searches the disk for a translation of each of its labels, and Python ships none.
    untranslated = SimpleNamespace(
        gettext=lambda text: text, ngettext=lambda one, more, n: one if n == 1 else more
    )
    _import_with_stand_in("argparse", "gettext", untranslated)


def import_engine() -> None:
    # It loads the email package to parse the date of its own build.
    _import_with_stand_in("jsonschema_rs", "email.utils", SimpleNamespace(parsedate_to_datetime=str))


def _import_with_stand_in(library: str, unused: str, stand_in: object) -> None:
    if unused not in sys.modules:
        sys.modules[unused] = stand_in  # type: ignore[assignment]
        try:
            import_module(library)
        finally:
            del sys.modules[unused]
