"""Reads server.json, the server's entry in the MCP registry: its packages, and whether its version is old."""

from collections.abc import Iterator
from pathlib import Path

from mcpver.release.store.project_version import read_optional_object
from mcpver.storage.git import folders_up_to_top
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_list, as_object, as_text
from mcpver.support.phrasing import join_names, shorten
from mcpver.support.version import Version

_PACKAGE_FILES = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod")


def warn_of_old_server_json(folder: Path, current: Version) -> Iterator[str]:
    """Gives a warning if the nearest server.json, or a package in it, is behind the current version."""
    try:
        found = _find_entry(folder)
    except McpverError as error:
        yield f"Warning: server.json was not checked: {error.message}."
        return
    if found is None:
        return
    path, entry = found
    behind = []
    for place, text in _list_versions(entry):
        version = Version.find(text)
        # 0.0.0 is a placeholder that a publishing step fills in.
        if version and "." in text and any(version.numbers) and version.precedes(current):
            behind.append(f"{version.text} for {place}")
    if behind:
        yield (
            f"Warning: {path} has fallen behind {current.text}. It says {join_names(behind)}. "
            "Update it before you publish to the MCP registry."
        )


def list_registered_packages(folder: Path) -> list[str]:
    """Lists the names of the packages in the nearest server.json."""
    _, entry = _find_entry(folder) or (None, {})
    return [_name_package(as_object(package)) for package in as_list(entry.get("packages"))]


def _find_entry(folder: Path) -> tuple[Path, JsonObject] | None:
    """Above the server's own package, an entry must name that package, or it may be another server's."""
    package_name = None
    for parent in folders_up_to_top(folder):
        path = parent / "server.json"
        entry = read_optional_object(path)
        names = [_name_package(as_object(package)) for package in as_list(entry.get("packages"))]
        if _is_registry_entry(entry) and (package_name is None or package_name in names):
            return path, entry
        if package_name is None and any((parent / name).is_file() for name in _PACKAGE_FILES):
            python_project = as_object(read_optional_object(parent / "pyproject.toml").get("project"))
            package_name = as_text(
                (read_optional_object(parent / "package.json") or python_project).get("name")
            )
    return None


def _is_registry_entry(entry: JsonObject) -> bool:
    has_schema = "modelcontextprotocol" in as_text(entry.get("$schema"))
    return has_schema or "/" in as_text(entry.get("name"))


def _list_versions(entry: JsonObject) -> Iterator[tuple[str, str]]:
    # Early drafts of the format had `version_detail`.
    yield "the server", as_text(entry.get("version") or as_object(entry.get("version_detail")).get("version"))
    for package in map(as_object, as_list(entry.get("packages"))):
        name = _name_package(package)
        # A container image has its version in its tag.
        yield f"the package {shorten(name, 80)}", as_text(package.get("version")) or name.rpartition(":")[2]


def _name_package(package: JsonObject) -> str:
    return as_text(package.get("identifier") or package.get("name"))
