"""Times a whole `audit` of a repository of 50,000 files, beside `grep -r` for one name."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed import make_tools

FILES, RENAMES, ROUNDS = 50_000, 5, 5


def build(folder):
    """Files of about 3 KB. One in a hundred names an old tool, and each of 20 packages has rules."""
    chance, old = random.Random(1), make_tools(50)
    new = [{**tool, "name": f"{tool['name']}_v2"} if n < RENAMES else tool for n, tool in enumerate(old)]
    for name, tools in (("old", old), ("new", new)):
        (folder / f"{name}.json").write_text(json.dumps(tools))
    words = " ".join(tool["description"] for tool in old).split()
    for number in range(FILES):
        path = (
            folder
            / f"repo/p{number % 20}/d{number % 2_500}/f{number}.{chance.choice(['py', 'ts', 'md', 'json'])}"
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        mention = old[number % RENAMES]["name"] if number % 100 == 0 else ""
        path.write_text(json.dumps([*chance.choices(words, k=300), mention], indent=1))
    (folder / "repo/.gitignore").write_text("".join(f"*.x{n}\nbuild{n}/\n" for n in range(25)))
    for number in range(20):
        (settings := folder / f"repo/p{number}/.claude").mkdir()
        rules = [f"mcp__shop__{tool['name']}" for tool in old]
        (settings / "settings.json").write_text(json.dumps({"permissions": {"deny": rules}}))
    return old[0]["name"]


def seconds(command, folder):
    start = time.perf_counter()
    result = subprocess.run(command, cwd=folder, capture_output=True)
    return time.perf_counter() - start, result.stdout


def main(scratch):
    grep = ["grep", "-rlw", build(Path(scratch)), "repo"]
    sources = ["--server", "shop", "--from", "old.json", "--to", "new.json", "--format", "json"]
    audit = [sys.executable, "-m", "mcpver", "audit", "repo", *sources]
    runs = [(seconds(audit, scratch), seconds(grep, scratch)) for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(run[side][0] for run in runs) for side in (0, 1))
    print(f"audit {ours:.2f} s, grep {theirs:.2f} s ({ours / theirs:.1f} times)")
    print(len(json.loads(runs[0][0][1])["findings"]), f"findings of {20 * RENAMES + FILES // 100}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        main(scratch_folder)
