"""git is the judge of the patches that `upgrade --patch` writes."""

import random
import subprocess

import pytest

from mcpver.lock.upgrade.git_patch import write_file_patch

LINES = ["{\n", "},\n", "\n", '"type": "string"\n', "crlf\r\n", "--- a\n", "form\ffeed\n"]


def edit_lines(lines, chance):
    edited = list(lines)
    for _ in range(chance.randint(1, 5)):
        start = chance.randint(0, len(edited))
        edited[start : start + chance.randint(0, 3)] = chance.choices(LINES, k=chance.randint(0, 3))
    return edited


@pytest.mark.parametrize("context", [1, 3])
def test_git_applies_the_patch_of_random_edits(context, tmp_path):
    chance = random.Random(context)
    expected, patch = {}, ""
    for number in range(300):
        lines = chance.choices(LINES, k=chance.randint(1, 40))
        before = "".join(lines) + chance.choice(["", "}"])
        after = "".join(edit_lines(lines, chance)) + chance.choice(["\n", "}"])
        if before != after:
            name = f"{number}.json"
            (tmp_path / name).write_bytes(before.encode())
            expected[name] = after.encode()
            patch += write_file_patch(name, before, after, context)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=tmp_path, check=True)
    assert {name: (tmp_path / name).read_bytes() for name in expected} == expected


def test_one_edit_among_many_equal_lines_is_one_small_hunk():
    half = "same\n" * 50_000
    patch = write_file_patch("lock", f"{half}old\n{half}", f"{half}new\n{half}", 1)
    assert patch.splitlines()[3:] == ["@@ -50000,3 +50000,3 @@", " same", "-old", "+new", " same"]
