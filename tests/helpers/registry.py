"""Releases of the package `shop-mcp`, which npm and uv really install: from a registry on loopback, or as wheels."""

import base64
import hashlib
import io
import json
import sys
import tarfile
import zipfile
from contextlib import contextmanager
from urllib.parse import unquote

from helpers.running import SERVERS, http_mock

NPM_NAME = "@shop/mcp"
PYPI_NAME = "shop-mcp"


def _pack_npm(version, tools):
    command = [str(SERVERS / "scripted.py"), json.dumps({"tools": tools})]
    start = f"spawnSync({json.dumps(sys.executable)}, {json.dumps(command)}, {{stdio: 'inherit'}})"
    manifest = {"name": NPM_NAME, "version": version, "bin": {"mcp": "index.js"}}
    files = {
        "package.json": json.dumps(manifest),
        "index.js": f"#!/usr/bin/env node\nrequire('child_process').{start}\n",
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return manifest, packed.getvalue()


@contextmanager
def npm_registry(releases, latest):
    """Gives the URL of a registry. `releases` has the tools of each version."""
    packed = {version: _pack_npm(version, tools) for version, tools in releases.items()}

    def describe(version):
        manifest, data = packed[version]
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        return {**manifest, "dist": {"tarball": f"{url}/{version}.tgz", "integrity": integrity}}

    def respond(exchange):
        path = unquote(exchange.path[1:])
        if path == NPM_NAME:
            versions = {version: describe(version) for version in packed}
            exchange.send(200, {"name": NPM_NAME, "dist-tags": {"latest": latest}, "versions": versions})
        elif path.removesuffix(".tgz") in packed:
            exchange.send(200, headers={"Content-Type": "application/octet-stream"})
            exchange.wfile.write(packed[path.removesuffix(".tgz")][1])
        else:
            exchange.send(404, {})

    with http_mock(respond) as (url, _):
        yield url


def write_wheels(folder, releases):
    """Writes a wheel for each version, and gives the folder."""
    folder.mkdir()
    for version, tools in releases.items():
        info = f"shop_mcp-{version}.dist-info"
        files = {
            "shop_mcp.py": "import runpy, sys\ndef main():\n"
            f"    sys.argv[1:] = [{json.dumps({'tools': tools})!r}]\n"
            f"    runpy.run_path({str(SERVERS / 'scripted.py')!r}, run_name='__main__')\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {PYPI_NAME}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{PYPI_NAME} = shop_mcp:main\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(folder / f"shop_mcp-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
    return folder
