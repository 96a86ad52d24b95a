import pytest

from mcpver.clients.launched_package import find_launched_package


@pytest.mark.parametrize(
    ("command", "name", "is_pinned"),
    [
        ("npx -y @playwright/mcp@latest", "@playwright/mcp", False),
        ("npx --registry https://registry.invalid shop@1.2.3 --port 1", "shop", True),
        ("cmd /c npx.cmd -y shop@^1.2.3", "shop", False),
        ("npx --package=shop@1 serve", "shop", False),
        ("pnpm dlx shop", "shop", False),
        ("/usr/bin/uvx --python 3.12 mcp-server-git==2025.1.14", "mcp-server-git", True),
        ("uvx --with a==1 --from shop[all]>=2 serve", "shop", False),
        ("uvx --find-links wheels --prerelease allow shop", "shop", False),
        ("uv tool run shop@1.0", "shop", True),
    ],
)
def test_finds_the_package_and_whether_it_floats(command, name, is_pinned):
    package = find_launched_package(command.split())
    assert (package.name, package.is_pinned) == (name, is_pinned)


@pytest.mark.parametrize(
    "command", ["node shop.js", "npx ./shop", "npx -y", "uvx --from git+https://a.invalid/b c"]
)
def test_other_commands_have_none(command):
    assert find_launched_package(command.split()) is None
