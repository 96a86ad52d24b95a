"""A repair of several files is written whole, or not at all."""

import pytest
from helpers.desk import Desk

from mcpver.cli.main import main
from mcpver.storage import files
from mcpver.support.errors import McpverError


@pytest.mark.parametrize(("failure", "code"), [(KeyboardInterrupt(), 130), (McpverError("disk full"), 2)])
def test_a_failure_at_the_second_file_puts_the_first_back(tmp_path, monkeypatch, failure, code):
    desk = Desk(tmp_path)
    paths = [
        desk.write(".claude/settings.json", {"permissions": {"deny": ["mcp__shop__refund"]}}),
        desk.write(
            ".codex/config.toml", '[mcp_servers.shop]\ncommand = "shop"\ndisabled_tools = ["refund"]\n'
        ),
    ]
    before = [path.read_bytes() for path in paths]
    written, write_atomically = [], files.write_atomically

    def fail_at_second_write(path, data):
        written.append(path)
        if len(written) == 2:
            raise failure
        write_atomically(path, data)

    monkeypatch.setattr(files, "write_atomically", fail_at_second_write)
    monkeypatch.chdir(desk.project)
    for name, value in desk.env.items():
        monkeypatch.setenv(name, value)
    assert main(["audit", *desk.flags, *map(str, desk.sources), "--fix"]) == code
    assert [path.read_bytes() for path in paths] == before
