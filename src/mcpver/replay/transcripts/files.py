"""Finds the transcript files under the paths that a user names."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.support.errors import McpverError

# With the number that rotation adds, and the suffix that gzip does.
_TRANSCRIPT = re.compile(r"(.*\.(?:jsonl|ndjson|json|log))(?:\.(\d+))?(?:\.gz)?", re.I | re.S)
_CLIENT_FILE = re.compile(r"opencode.*\.db|rollout-.*\.jsonl\.zst")


class _ClientFolder(Struct, frozen=True):
    """A folder in which a client keeps its logs beside credentials, caches, and other copies of the calls."""

    # Matches the names of the files and folders that are read.
    logs: re.Pattern[str]
    # The folder is the client's if it has logs, and one of these too.
    markers: Collection[str]


_CLIENT_FOLDERS = (
    # Claude Code
    _ClientFolder(re.compile("projects"), ("shell-snapshots", "session-env", ".credentials.json")),
    # Codex
    _ClientFolder(re.compile("(archived_)?sessions"), ("installation_id", "session_index.jsonl")),
    # Copilot CLI, and one of its sessions
    _ClientFolder(re.compile("session-state"), ("config.json", "session-store.db")),
    _ClientFolder(re.compile(r"events\.jsonl"), ("workspace.yaml",)),
    # Gemini CLI, and one of its projects
    _ClientFolder(re.compile("tmp"), ("projects.json", "installation_id")),
    _ClientFolder(re.compile("chats"), (".project_root", "logs.json")),
    # OpenCode
    _ClientFolder(re.compile(r"opencode.*\.db"), ("log", "auth.json")),
)


def find_transcript_files(paths: Sequence[Path]) -> list[Path]:
    """Lists the files to read, in the order given. A folder gives its transcripts by name, with rotated
    parts oldest first.
    """
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            found = sorted(_walk_transcripts(path))
            if not found:
                raise McpverError(f"{path} holds no .jsonl, .json or .log file; name the transcript itself")
            files += [file for *_, file in found]
        elif path.is_file():
            files.append(path)
        elif path.exists():
            raise McpverError(f"{path} is no regular file, and a transcript is read twice; save it first")
        else:
            raise McpverError(f"there is no transcript {path}; record one with mcpver proxy --record {path}")
    return list({os.path.realpath(file): file for file in files}.values())


def _walk_transcripts(folder: Path) -> Iterator[tuple[Path, int, Path]]:
    """Yields each file after its sort key: its name before rotation, and minus its rotation number."""
    for parent, folders, names in os.walk(folder):
        wanted = _choose_entries({*folders, *names})
        folders[:] = wanted.intersection(folders)
        for name in wanted.intersection(names):
            path = Path(parent, name)
            if _CLIENT_FILE.fullmatch(name) and path.is_file():
                yield path, 0, path
            elif (match := _TRANSCRIPT.fullmatch(name)) and path.is_file():
                yield Path(parent, match[1]), -int(match[2] or 0), path


def _choose_entries(names: set[str]) -> set[str]:
    """Picks the files and folders of one folder that may hold transcripts."""
    for client_folder in _CLIENT_FOLDERS:
        if not names.isdisjoint(client_folder.markers):
            logs = set(filter(client_folder.logs.fullmatch, names))
            if logs:
                return logs
    # `gzip --keep` and `unzstd` leave both, and a write in them would be sent twice.
    packed_copies = {f"{name}{suffix}" for name in names for suffix in (".gz", ".zst")}
    return {name for name in names - packed_copies if not name.startswith(".")}
