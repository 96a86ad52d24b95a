"""Node servers that ship a generated shim: the programs of servers/shimmed, each in a folder of its own."""

import shutil
import subprocess
from contextlib import contextmanager

from helpers.build import INTEGER, NUMBER, STRING, array, closed, record, tool
from helpers.running import SERVERS, cli, installed, listening, write

# What priced.py and priced.mjs were, what they are now, and the migrations between the two.
SUM = tool("sum", "", record(price=NUMBER, skus=array(STRING)), outputSchema=closed("price", price=NUMBER))
TOTAL = tool("total", "", record(cents=INTEGER, skus=STRING), outputSchema=record("cents", cents=INTEGER))
SUM_RENAME = {"from": "sum", "to": "total", "mode": "listed"}
SUM_CONVERSIONS = [
    {"tool": "sum", "param": "price", "to": "cents", "scale": 100},
    {"tool": "sum", "param": "skus", "cast": "join"},
    {"tool": "sum", "result": "price", "to": "cents", "scale": 100},
]


def write_shim(manifest, path):
    result = cli("shim", "--manifest", manifest, "-o", path)
    assert result.returncode == 0, result.stderr


class ShimmedProject:
    """A Node project that serves the module `tools` on either SDK, with the migrations of `manifest`."""

    def __init__(self, folder, tools, manifest, shim="mcpver-shim.js"):
        self.folder = folder
        shutil.copytree(SERVERS / "shimmed", folder, dirs_exist_ok=True)
        shutil.copy(folder / tools, folder / "tools.mjs")
        write(folder / "package.json", {"type": "module"})
        (folder / "node_modules").symlink_to(installed("node/node_modules"))
        write_shim(manifest, folder / shim)

    def program(self, sdk):
        return self.folder / f"{sdk}.mjs"

    def bundle(self, sdk, output):
        """Writes the server as one minified file: CommonJS if `output` ends in .cjs, and else an ES module."""
        module_format = "cjs" if output.suffix == ".cjs" else "esm"
        options = ["--bundle", "--minify", "--platform=node", f"--format={module_format}"]
        esbuild = installed("node/node_modules/.bin/esbuild")
        subprocess.run([esbuild, self.program(sdk), *options, f"--outfile={output}"], check=True)
        return output


@contextmanager
def node_server(program, transport):
    """Gives what a client needs: a command for stdio, and otherwise a list that holds the running server's URL."""
    command = ["node", str(program), transport]
    if transport == "stdio":
        yield command
    else:
        with listening(command) as url:
            yield [f"{url}/mcp"]
