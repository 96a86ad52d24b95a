"""Decides whether a project gets the shim or the middleware."""

from mcpver.app.project import Project
from mcpver.app.wiring.lines import Wiring
from mcpver.app.wiring.node_project import find_node_wiring
from mcpver.app.wiring.python_project import find_python_wiring
from mcpver.app.wiring.source_files import find_script


def find_wiring(project: Project) -> Wiring | None:
    """Gives None if the project has no Node or Python server of its own, so that it needs the proxy."""
    server = project.config.server
    if server.shim:
        return find_node_wiring(project)
    if find_script(project, {".py"}):
        return find_python_wiring(project)
    return find_node_wiring(project) or find_python_wiring(project)
