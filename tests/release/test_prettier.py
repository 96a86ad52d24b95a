"""The files that mcpver writes into a repository pass `prettier --check`, and survive `prettier --write`."""

import subprocess

import pytest
from helpers.build import record, tool
from helpers.project import GET, QUOTE, SUNSET, TRACK, Project
from helpers.running import installed, write

from mcpver.storage.prettier import ignore_in_prettier
from mcpver.support.json_layout import encode_laid_out_json

SIZES = {"enum": list(range(60)), "default": 1e-7, "examples": [[1, 2], [3, 4]]}
PACK = tool("pack", "Pack a *box*_ | 箱.", record("size", size=SIZES, kind={"enum": ["a", "b"]}))
OTHER_OPTIONS = {"useTabs": True, "printWidth": 60, "singleQuote": True, "proseWrap": "always"}


def prettier(folder, *words):
    command = [installed("node/node_modules/.bin/prettier"), *words]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr


def write_every_file(folder):
    """Leaves two releases, a sign-off, a webhook log, a manifest, a shim, a changeset and a lock."""
    write(folder / "package.json", {"name": "@acme/parcels", "version": "1.0.0"})
    write(folder / ".changeset/config.json", {})
    project = Project.started(folder, GET, QUOTE, PACK)
    project.ok("release", "1.0.1")
    project.set('server.manifest = "manifest.json"')
    project.set('server.shim = "shim.ts"')
    write(folder / "package.json", {"name": "@acme/parcels", "version": "1.0.1"})
    project.serve(TRACK, PACK)
    project.ok("rename", "--detected", "--mode", "forward", "--sunset", SUNSET)
    project.ok("approve", "--all", "--reason", "Nobody asked for *quotes*")
    project.ok("manifest", "-o", "manifest.json")
    project.ok("shim")
    project.ok("notes", "--changeset")
    log = {"format": 1, "sent": {"chat": "2027-01-01T00:00:00Z"}}
    (folder / "contracts/notified").mkdir()
    (folder / "contracts/notified/1.0.1.json").write_bytes(encode_laid_out_json(log))
    project.ok("lock", "--server", "parcels", "--source", "tools.json", HOME=str(folder / "home"))
    return project


@pytest.mark.slow
@pytest.mark.parametrize("options", [None, OTHER_OPTIONS], ids=["default", "other"])
def test_every_file_passes_and_reads_the_same_if_it_is_reformatted(tmp_path, options):
    if options:
        write(tmp_path / ".prettierrc", options)
    project = write_every_file(tmp_path)
    assert (tmp_path / ".prettierignore").exists() == bool(options)
    own_files = [
        "package.json",
        "tools.json",
        ".changeset/config.json",
        *([".prettierrc"] if options else []),
    ]
    prettier(tmp_path, "--check", ".", *(f"!{name}" for name in own_files))

    before, report = project.files(), project.json("check")
    prettier(
        tmp_path, "--write", ".", "--ignore-path=none", "--use-tabs", "--print-width=30", "--end-of-line=crlf"
    )
    assert project.files()[tmp_path / "manifest.json"] != before[tmp_path / "manifest.json"]
    assert report["passed"]
    assert project.json("check") == report


def test_each_ignore_file_gets_only_what_it_lacks(tmp_path):
    Project(tmp_path).git("init")
    (tmp_path / ".prettierignore").write_bytes(b"dist\r\nmanifest.json")
    package = write(tmp_path / "[a]/package.json", {"devDependencies": {"prettier": "3"}}).parent
    paths = [package / "contracts/**/*.json", package / "manifest.json"]
    changes = ignore_in_prettier(package, paths)
    assert list(changes.values()) == [
        b"# Written by mcpver\n/contracts/**/*.json\n/manifest.json\n",
        b"dist\r\nmanifest.json\r\n# Written by mcpver\r\n/\\[a\\]/contracts/**/*.json\r\n",
    ]
    for path, data in changes.items():
        path.write_bytes(data)
    assert ignore_in_prettier(package, paths) == {}
