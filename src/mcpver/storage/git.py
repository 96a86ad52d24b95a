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


def folders_up_to_top(folder: Path) -> list[Path]:
    """Lists this folder and each above it, up to the top of its repository. Outside one, it stands alone."""
    levels = ask_git(folder, "rev-parse", "--show-cdup").count("..")
    return [folder.joinpath(*[".."] * depth) for depth in range(levels + 1)]
