"""Works out the package from which users get a project's server."""

from pathlib import Path

from mcpver.app.project import Project
from mcpver.release.store.project_version import CHANGESETS, read_optional_object
from mcpver.release.store.records import ReleaseTransition
from mcpver.release.tooling.server_json import list_registered_packages
from mcpver.storage.git import folders_up_to_top
from mcpver.support.json_value import JsonObject, as_object, as_text
from mcpver.support.version import UNRELEASED


def find_published_sources(project: Project, transition: ReleaseTransition) -> tuple[str, str] | None:
    """Gives the sources by which users get the old and the new release, if those are known."""
    if transition.old is None or transition.new.stamp.version == UNRELEASED:
        return None
    pattern = project.config.server.published or _read_package_pattern(project)
    if not pattern:
        return None
    old, new = transition.old.stamp.version, transition.new.stamp.version
    return pattern.replace("{version}", old), pattern.replace("{version}", new)


def _read_package_pattern(project: Project) -> str | None:
    """Names the package only if the project shows that it is public. Otherwise the name may be a stranger's.

    Without `version_from`, the numbers of the releases need not be those of any package.
    """
    server = project.config.server
    if not server.version_from or server.url:
        return None
    for folder in folders_up_to_top(_find_versioned_folder(project.folder, server.version_from)):
        node, python = (read_optional_object(folder / name) for name in ("package.json", "pyproject.toml"))
        if node or python:
            registered = list_registered_packages(folder)
            python_package = as_object(python.get("project"))
            return _name_npm_package(node, registered) or _name_python_package(python_package, registered)
    return None


def _find_versioned_folder(folder: Path, version_from: str) -> Path:
    kind, _, package_folder = version_from.partition(":")
    if kind == CHANGESETS:
        return folder / package_folder
    file = folder / version_from
    return file.parent if file.is_file() else folder


def _name_npm_package(package: JsonObject, registered: list[str]) -> str | None:
    name, settings = as_text(package.get("name")), as_object(package.get("publishConfig"))
    is_private = package.get("private") or settings.get("registry")
    is_public = name in registered or package.get("mcpName") or settings.get("access") == "public"
    return f"npm:{name}@{{version}}" if name and package.get("bin") and is_public and not is_private else None


def _name_python_package(package: JsonObject, registered: list[str]) -> str | None:
    name = as_text(package.get("name"))
    return f"pypi:{name}=={{version}}" if name and name in registered and package.get("scripts") else None
