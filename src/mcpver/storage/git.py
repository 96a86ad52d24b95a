"""Questions to git that may have no answer."""

import subprocess
from pathlib import Path


def ask_git(folder: Path, *words: str) -> str:
    """Runs git and gives its output. That is empty if there is no git, no repository or no answer."""
    try:
        result = subprocess.run(["git", *words], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        return ""
    return "" if result.returncode else result.stdout.decode(errors="replace").strip()
