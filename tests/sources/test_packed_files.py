"""A packed file as a source."""

import json

import pytest
from helpers.build import tool
from helpers.registry import write_wheels
from helpers.running import assert_refused, cli


@pytest.mark.slow
def test_a_wheel_is_installed_and_run(tmp_path):
    write_wheels(tmp_path / "dist", {"1.0.0": [tool("quote", "Price a delivery.")]})
    result = cli("snapshot", "dist/shop_mcp-1.0.0-py3-none-any.whl", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert [tool["name"] for tool in json.loads(result.stdout)["tools"]] == ["quote"]


@pytest.mark.parametrize("source", ["shop-1.0.0.tgz", "pypi:dist/shop-1.0.0.tar.gz"])
def test_a_missing_file_is_never_taken_for_the_name_of_a_package(source, tmp_path):
    assert_refused(cli("snapshot", source, cwd=tmp_path), "pack the server first")
