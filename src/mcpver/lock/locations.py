"""Where the locks are."""

import os
from pathlib import Path

from mcpver.lock.lock_file import LOCK_FILE_NAME

# An editor fills this in. Another client, which reads the editor's file through a link, passes it on as written.
_PROJECT_PLACEHOLDER = "${workspaceFolder}"


def find_user_lock() -> Path:
    """Give the path of the user's own lock, which need not exist."""
    from platformdirs import user_config_path

    return user_config_path("mcpver", appauthor=False) / LOCK_FILE_NAME


def find_guard_lock(written: Path | None, folder: Path | None = None) -> Path:
    """Give the absolute path of the lock that a guard means by `--lock`. It runs in `folder`, by default here.

    A client may start a project's server in a subfolder, so a relative path is also tried from each folder above,
    up to the top of the repository. The home folder is nobody's project, so the search ends below it.
    """
    if written is None:
        return find_user_lock()
    if written.parts[:1] == (_PROJECT_PLACEHOLDER,):
        written = written.relative_to(_PROJECT_PLACEHOLDER)
    written, start = Path(os.path.expanduser(written)), folder or Path.cwd()
    for above in (start, *start.parents):
        if above != start and above == Path.home():
            break
        if os.path.lexists(above / written):
            return Path(os.path.abspath(above / written))
        if os.path.lexists(above / ".git"):
            break
    return Path(os.path.abspath(start / written))
