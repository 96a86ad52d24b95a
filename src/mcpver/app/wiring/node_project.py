"""The lines that put the shim into a Node server, in the style that the project is written in."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from msgspec import Struct

from mcpver.app.project import Project, config_flag
from mcpver.app.wiring.lines import Wiring, path_from
from mcpver.app.wiring.source_files import find_script, read_code, read_source_files
from mcpver.support.json_value import JsonObject, as_list, as_object, as_text, parse_json

_SHIM_STEM = "mcpver-shim"
# What tsc turns each extension into.
_COMPILED = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}
_SUFFIXES = frozenset({*_COMPILED, *_COMPILED.values()})

_SERVER_TRANSPORT = re.compile(r"ServerTransport\b")
# These functions of the SDK's second generation make the transport themselves.
_FACTORY_CALL = re.compile(r"\b(serveStdio|createMcpHandler)\(")
_CONNECT_CALL = re.compile(r"(?m)^[ \t]*(\w.{0,80}\.connect\()(new \w+Transport\(\)|\w*[tT]ransport)(\);?)")
_SHIM_CALL = re.compile(r"(?m)^(?![ \t]*(//|\*)).*(?<!function )\bwithMigrations\(")
_RELATIVE_IMPORT = re.compile(r"""\bfrom ["'](\.\.?/[^"'\n]+)["']""")
_IMPORT_STATEMENT = re.compile(r"""(?m)^import[ {"']""")
_BUNDLER = re.compile(r"\b(esbuild|tsup|tsdown|rollup|rolldown|webpack|ncc|vite|bun build)\b")


class _Package(Struct, frozen=True):
    root: Path
    # The content of package.json.
    fields: JsonObject
    # The file that is run, which may be build output.
    script: Path | None


def find_node_wiring(project: Project) -> Wiring | None:
    """Gives None if `server.shim` is not set, and the project has no Node server of its own."""
    package = _find_package(project)
    sources = read_source_files(package.root, _SUFFIXES)
    entry = _choose_entry(package, sources)
    configured = project.config.server.shim
    if entry is None and not configured:
        return None
    code = read_code(entry) if entry else ""
    if configured:
        shim = project.folder.resolve() / configured
    else:
        assert entry
        shim = entry.with_name(_SHIM_STEM + _choose_suffix(package, entry, code))
    call_line, call_purpose = _write_call(code)
    return Wiring(
        key="shim",
        file=path_from(project.folder, shim),
        has_key=bool(configured),
        command=f"mcpver shim{config_flag(project)}",
        entry=entry,
        import_line=_write_import(package, entry or shim, code, shim),
        call_line=call_line,
        call_purpose=call_purpose,
        has_code=any(
            _SHIM_CALL.search(text)
            for path, text in sources.items()
            if "withMigrations(" in text and path != shim
        ),
        packaging=_describe_packaging(package, entry or shim, shim),
    )


def _find_package(project: Project) -> _Package:
    script = find_script(project, _SUFFIXES)
    root = folder = project.folder.resolve()
    if script:
        # A package.json above both the script and mcpver.toml is some other project's.
        above = [parent for parent in script.parents if parent not in folder.parents[1:]]
        root = next((parent for parent in above if (parent / "package.json").is_file()), folder)
    try:
        fields = as_object(parse_json(read_code(root / "package.json")))
    except ValueError:
        fields = {}
    return _Package(root, fields, script)


def _choose_entry(package: _Package, sources: dict[Path, str]) -> Path | None:
    """Chooses the file that connects the server to a transport, or else the source of the script."""
    script = package.script
    candidates = [path for path, text in sources.items() if _connects_server(text)]
    if not candidates and script:
        candidates = [path for path in sources if path.stem == script.stem] or [script]
    is_compiled = (package.root / "tsconfig.json").is_file()

    def rank(path: Path) -> tuple[bool, ...]:
        is_output = is_compiled and path.suffix not in _COMPILED
        has_other_name = script is None or path.stem != script.stem
        return is_output, path != script, has_other_name, "src" not in path.relative_to(package.root).parts

    return min(candidates, key=rank) if len(candidates) > 1 else next(iter(candidates), None)


def _connects_server(code: str) -> bool:
    return bool((".connect(" in code and _SERVER_TRANSPORT.search(code)) or _FACTORY_CALL.search(code))


def _choose_suffix(package: _Package, entry: Path, code: str) -> str:
    if entry.suffix == ".tsx":
        return ".ts"
    if entry.suffix != ".js" or package.fields.get("type") == "module":
        return entry.suffix
    return ".mjs" if _IMPORT_STATEMENT.search(code) else ".cjs"


def _write_import(package: _Package, entry: Path, code: str, shim: Path) -> str:
    if shim.suffix in _COMPILED:
        shim = shim.with_suffix(_choose_import_suffix(package, code, shim))
    path = path_from(entry.parent, shim)
    specifier = json.dumps(path if path.startswith("../") else f"./{path}", ensure_ascii=False)
    if shim.suffix == ".cjs" and entry.suffix not in _COMPILED and not _IMPORT_STATEMENT.search(code):
        return f"const {{ withMigrations }} = require({specifier});"
    return f"import {{ withMigrations }} from {specifier};"


def _choose_import_suffix(package: _Package, code: str, shim: Path) -> str:
    """Follows the file's other imports of TypeScript. If it has none, follows the way that it is run."""
    used = {PurePosixPath(path).suffix for path in _RELATIVE_IMPORT.findall(code)} - {".json"}
    if used & _COMPILED.keys():
        return shim.suffix
    if used and not used & _SUFFIXES and shim.suffix == ".ts":
        return ""
    is_run_directly = package.script is not None and package.script.suffix in _COMPILED
    if not used and is_run_directly and not (package.root / "tsconfig.json").is_file():
        return shim.suffix
    return _COMPILED[shim.suffix]


def _write_call(code: str) -> tuple[str, str]:
    """Gives the line that calls the shim, which is the file's own line if possible, and its purpose."""
    if _FACTORY_CALL.search(code):
        return "return withMigrations(server);", "wrap the server that its factory returns"
    line = "await server.connect(withMigrations(transport));"
    if call := _CONNECT_CALL.search(code):
        line = f"{call[1]}withMigrations({call[2]}){call[3]}"
    return line, "wrap each transport" if code.count(".connect(") > 1 else "wrap the transport"


def _describe_packaging(package: _Package, entry: Path, shim: Path) -> str:
    """Says what to add to `files` in package.json, if that would pack the server without the shim."""
    script = package.script
    if script and entry.suffix in _COMPILED and script.suffix not in _COMPILED:
        commands = " ".join(map(as_text, as_object(package.fields.get("scripts")).values()))
        if _BUNDLER.search(commands) or script.stem != entry.stem:
            return ""
        built = shim.with_suffix(_COMPILED.get(shim.suffix, shim.suffix))
        entry, shim = script, script.parent / path_from(entry.parent, built)
    if "files" not in package.fields or _is_packed(package, shim):
        return ""
    # npm packs the files that `bin` and `main` name, whatever `files` says.
    if entry != script and not _is_packed(package, entry):
        return ""
    return f'In package.json, add "{path_from(package.root, shim)}" to "files".'


def _is_packed(package: _Package, file: Path) -> bool:
    path = PurePosixPath(path_from(package.root, file))
    for listed in as_list(package.fields.get("files")):
        pattern = as_text(listed).removeprefix("./").strip("/").replace("**/", "")
        if any(fnmatchcase(str(place), pattern) for place in (path, *path.parents)):
            return True
    return False
