"""Tells the user which migrations a command has written."""

from msgspec import UNSET

from mcpver.app.migrating.entries import Declaration, find_releasing_version
from mcpver.app.project import Project
from mcpver.migrations.declarations import Conversion, Deprecation, Migration, NameChange, Removal, target_of
from mcpver.support.phrasing import show_value

MODES_EXPLAINED = (
    "What should a call by the old name get?",
    "  error    an error that names the new tool",
    "  forward  it is forwarded. That also passes any client's deny rule that names only the new tool",
    "  listed   it is forwarded, and the old name is listed too",
)


def describe_declaration(project: Project, declaration: Declaration) -> list[str]:
    """Lists the entries that were written, and those that they replaced."""
    lines = [f"Declared in {project.file.path}:", *map(summarise_entry, declaration.entries)]
    for entry in declaration.replaced:
        version = find_releasing_version(project, entry)
        lines += [
            f"That replaces what {version} released:" if version else "That replaces:",
            summarise_entry(entry),
        ]
    return lines


def summarise_entry(entry: Migration) -> str:
    """Describes a migration in one indented line."""
    details = []
    if isinstance(entry, Deprecation):
        text = f"{entry.tool} is deprecated" + (f" for {entry.replacement}" if entry.replacement else "")
    elif isinstance(entry, Removal):
        text = f"{entry.tool} is removed, and has no successor"
    elif isinstance(entry, Conversion):
        text = target_of(entry) + (f" → {entry.to}" if entry.to else "")
        details = _describe_conversion(entry)
    else:
        text = f"{target_of(entry)} → {entry.new}"
    if isinstance(entry, NameChange):
        details += [f"when {name} = {show_value(value)}" for name, value in entry.when.items()]
        details += [f"{name} → {new}" for name, new in entry.params.items()]
        details += [f"{name} = {show_value(value)}" for name, value in entry.constants.items()]
        details.append(f"mode {entry.mode}")
    if entry.sunset:
        details.append(f"sunset {entry.sunset}")
    return f"  {text} ({', '.join(details)})" if details else f"  {text}"


def _describe_conversion(entry: Conversion) -> list[str]:
    details = [] if entry.result is None else ["in the result"]
    for pair in entry.values:
        new = "omitted" if pair.new is UNSET else show_value(pair.new)
        details.append(f"{show_value(pair.old)} → {new}")
    for key in ("cast", "unit", "scale", "copy"):
        if getattr(entry, key) is not None:
            details.append(f"{key} {getattr(entry, key)}")
    if entry.separator is not None:
        details.append(f"separator {show_value(entry.separator)}")
    if entry.default is not UNSET:
        details.append(f"default {show_value(entry.default)}")
    if entry.drop:
        details.append("dropped")
    return details
