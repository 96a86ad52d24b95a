"""Sets up the environments that the demo and the tests run in. Needs only Python, and Node for the tests."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAIN = ROOT / ".venv"
EXTRA = ROOT / ".envs"


def program(environment, name):
    return str(environment / ("Scripts" if os.name == "nt" else "bin") / name)


def run(*command, **options):
    code = subprocess.run(command, **{"cwd": ROOT, **options}).returncode
    if code:
        sys.exit(code)


def once(folder, inputs, install):
    """Installs unless the same inputs were installed before."""
    stamp = folder / f".installed-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]}"
    if not stamp.exists():
        print(f"Setting up {folder.relative_to(ROOT)}", file=sys.stderr, flush=True)
        install()
        stamp.touch()


def python_environment(folder, *requirements):
    def install():
        run(sys.executable, "-m", "venv", folder)
        run(program(folder, "python"), "-m", "pip", "install", "--quiet", *requirements)

    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("mcpver needs Python 3.11 or newer")
    once(
        folder,
        [requirements, *((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))],
        install,
    )


def main_environment(extra):
    python_environment(MAIN, "--constraint", "constraints.txt", "--editable", f".[{extra}]")


def node_environment(folder, manifest, *options):
    def install():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(manifest, folder)
        npm = shutil.which("npm") or sys.exit("The tests need Node.js, and npm is not on PATH")
        run(npm, "install", "--silent", "--no-package-lock", *options, cwd=folder)

    once(folder, manifest.read_bytes(), install)


def servers_environment():
    node_environment(EXTRA / "node", ROOT / "tests/servers/package.json", "--ignore-scripts")


def clients_environment():
    # The clients run only in Linux namespaces. Their install scripts put their native programs in place.
    if sys.platform == "linux":
        node_environment(EXTRA / "clients", ROOT / "tests/real_clients/package.json")


def releases_environment():
    """Installs the releases of real servers that the real clients reach through the guard."""
    if sys.platform == "linux":
        manifest = ROOT / "tests/real_clients/releases/package.json"
        node_environment(EXTRA / "playwright", manifest, "--ignore-scripts")
        python_environment(EXTRA / "git-old", "mcp-server-git==2025.1.14", "mcp==1.30.0")
        python_environment(EXTRA / "git-new", "mcp-server-git==2026.10.19", "mcp==2.3.0")
