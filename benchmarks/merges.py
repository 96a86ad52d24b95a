"""How often git fails to merge two branches that each declare one migration. It needs git 2.38 or newer."""

import random
import subprocess
from collections.abc import Callable
from datetime import date
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from mcpver.config.editing import format_entry, format_first_config, with_migrations
from mcpver.config.reading import ConfigFile, parse_config
from mcpver.config.tables import ServerConfig
from mcpver.migrations.declarations import Conversion, Deprecation, Migration, NameChange, ParameterChange

PAIRS = 100
PATH = Path("mcpver.toml")
SUNSET = date(2030, 1, 1)
NAMES = [
    f"{verb}_{noun}"
    for verb, noun in product(("get", "list", "create", "delete"), ("issue", "page", "user", "file", "team"))
]
# Each is a label, the number of tools, the number of earlier migrations, and whether the file has headings.
PROJECTS = [
    ("fresh from init, 5 tools", 5, 0, True),
    ("fresh from init, 20 tools", 20, 0, True),
    ("20 tools, 8 migrations", 20, 8, True),
    ("the same, without headings", 20, 8, False),
]

Declare = Callable[[ConfigFile, Migration], ConfigFile]


def append(file: ConfigFile, entry: Migration) -> ConfigFile:
    return parse_config(PATH, f"{file.text}\n{format_entry(entry)}")


def place(file: ConfigFile, entry: Migration) -> ConfigFile:
    return with_migrations(file, [entry])


def draw_migration(rng: random.Random, tool: str) -> Migration:
    parameter = f"field_{rng.randrange(10**6)}"
    choices: list[Migration] = [
        NameChange(tool, f"{tool}_v2", "forward", sunset=SUNSET),
        Deprecation(tool, sunset=SUNSET),
        ParameterChange(tool, parameter, f"new_{parameter}", sunset=SUNSET),
        Conversion(tool, parameter, cast="string", sunset=SUNSET),
    ]
    return rng.choice(choices)


def merge(folder: str, base: str, ours: str, theirs: str) -> str | None:
    """Commits the three texts, and gives what git merges them to, or None for a conflict."""

    def git(*words: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *words], cwd=folder, input=stdin, capture_output=True, text=True)

    commits = ""
    for branch, text in (("base", base), ("ours", ours), ("theirs", theirs)):
        commits += f"commit refs/heads/{branch}\ncommitter Benchmark <> 0 +0000\ndata 0\n"
        if branch != "base":
            commits += "from refs/heads/base\n"
        commits += f"M 644 inline {PATH}\ndata {len(text.encode())}\n{text}\n"
    git("fast-import", "--force", stdin=commits).check_returncode()
    merged = git("merge-tree", "--write-tree", "ours", "theirs")
    if merged.returncode == 1:
        return None
    merged.check_returncode()
    return git("show", f"{merged.stdout.strip()}:{PATH}").stdout


def measure(folder: str, declare: Declare, tools: int, earlier: int, has_headings: bool) -> str:
    rng = random.Random(1)
    conflicts = on_one_tool = wrong = 0
    for _ in range(PAIRS):
        names = rng.sample(NAMES, tools)
        text = format_first_config(ServerConfig(name="server"), names if has_headings else ())
        base = parse_config(PATH, text)
        for name in names[:earlier]:
            base = declare(base, draw_migration(rng, name))
        first, second = (draw_migration(rng, rng.choice(names[earlier:])) for _ in range(2))
        ours, theirs = declare(base, first), declare(base, second)
        merged = merge(folder, base.text, ours.text, theirs.text)
        if merged is None:
            conflicts += 1
            on_one_tool += first.key.name == second.key.name
        elif parse_config(PATH, merged).config.by_key() != ours.config.by_key() | theirs.config.by_key():
            wrong += 1
    return f"{conflicts} of {PAIRS} conflict ({on_one_tool} on one tool), {wrong} merged wrongly"


def main() -> None:
    with TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        for (label, tools, earlier, has_headings), declare in product(PROJECTS, (append, place)):
            result = measure(folder, declare, tools, earlier, has_headings)
            print(f"{label}, {declare.__name__}: {result}", flush=True)


if __name__ == "__main__":
    main()
