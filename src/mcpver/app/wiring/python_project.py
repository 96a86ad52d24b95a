"""The lines that put the middleware into a Python server."""

import json
import re
import shlex
from pathlib import Path

from mcpver.app.project import Project, config_flag
from mcpver.app.wiring.lines import Wiring, path_from
from mcpver.app.wiring.source_files import find_script, read_code, read_source_files

_SERVER_VARIABLE = re.compile(
    r"(?m)^[ \t]*([\w.]+)(?::[^=\n]+)?[ \t]*=[ \t]*(?:[\w.]+\.)?(?:\w*FastMCP|MCPServer|Server)[\[(]"
)
_SDK_IMPORT = re.compile(r"(?m)^[ \t]*(from|import) (fast)?mcp\b")
_INSTALL_CALL = re.compile(r"\bmcpver\.install\(|\bfrom mcpver import .*\binstall\b")
_INSTALLED_MANIFEST = re.compile(r"""\bmcpver\.install\(\s*[\w.]+\s*,\s*["']([^"'\n]+)["']\s*[,)]""")


def find_python_wiring(project: Project) -> Wiring | None:
    """Gives None if `server.manifest` is not set, and no file makes a server that the middleware fits."""
    script = find_script(project, {".py"})
    sources = {script: read_code(script)} if script else {}
    sources |= read_source_files(project.folder.resolve(), {".py"})
    entry, variable = _find_server(sources)
    if entry is None and project.manifest_path is None:
        return None
    beside = entry.parent if entry else project.folder
    manifest = project.manifest_path or _find_installed_manifest(sources) or beside / "mcpver-manifest.json"
    output = shlex.quote(path_from(Path.cwd(), manifest))
    return Wiring(
        key="manifest",
        file=path_from(project.folder, manifest),
        has_key=project.manifest_path is not None,
        command=f"mcpver manifest -o {output}{config_flag(project)}",
        entry=entry,
        import_line="import mcpver",
        call_line=f"mcpver.install({variable}, {json.dumps(path_from(beside, manifest), ensure_ascii=False)})",
        call_purpose="call this before the server runs",
        has_code=any(map(_INSTALL_CALL.search, sources.values())),
        packaging="Make mcpver a dependency of the server, and ship that file with it.",
    )


def _find_installed_manifest(sources: dict[Path, str]) -> Path | None:
    """Gives the file that a call of `mcpver.install` names, if its path is written out."""
    for path, text in sources.items():
        if call := _INSTALLED_MANIFEST.search(text):
            return path.parent / call[1]
    return None


def _find_server(sources: dict[Path, str]) -> tuple[Path | None, str]:
    """Gives the first file that makes a server, and the variable that holds it."""
    for path, text in sources.items():
        if _SDK_IMPORT.search(text) and (assignment := _SERVER_VARIABLE.search(text)):
            return path, assignment[1]
    return None, "server"
