"""What a new version means for the files around it: server.json, the manifest and the shim."""

import pytest
from helpers.project import BOOK, GET, Project
from helpers.running import write

from mcpver.release.tooling.server_json import warn_of_old_server_json
from mcpver.support.version import Version


def registry_entry(server="2.0.0", **package):
    return {
        "name": "com.example/parcels",
        "version": server,
        "packages": [{"identifier": "parcels", **package}],
    }


def warnings(folder):
    return " ".join(warn_of_old_server_json(folder, Version.parse("2.0.0")))


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (registry_entry("1.9.0", version="2.0.0"), "says 1.9.0 for the server."),
        (registry_entry(version="1.9.0"), "says 1.9.0 for the package parcels."),
        (registry_entry(identifier="example.com/parcels:v1.9.0"), "says 1.9.0 for the package"),
    ],
)
def test_an_old_version_in_server_json_is_named(tmp_path, entry, expected):
    write(tmp_path / "server.json", entry)
    assert expected in warnings(tmp_path)


@pytest.mark.parametrize(
    "entry",
    [
        registry_entry(version="2.0.0"),
        registry_entry("${VERSION}", version="0.0.0"),
        {"name": "staging", "version": "1.0.0", "port": 80},
    ],
)
def test_a_current_entry_a_template_and_another_kind_of_file_are_left_alone(tmp_path, entry):
    write(tmp_path / "server.json", entry)
    assert warnings(tmp_path) == ""


def test_an_entry_above_the_package_counts_only_if_it_names_the_package(tmp_path):
    Project(tmp_path).git("init")
    write(tmp_path / "server.json", registry_entry("1.0.0"))
    assert warnings(write(tmp_path / "a/package.json", {"name": "parcels"}).parent)
    assert not warnings(write(tmp_path / "b/package.json", {"name": "other"}).parent)


def test_raising_only_the_version_makes_nothing_stale_and_notices_server_json(tmp_path):
    write(tmp_path / "package.json", {"version": "1.0.0"})
    write(tmp_path / "server.json", registry_entry("1.0.0"))
    project = Project.started(tmp_path, GET)
    project.set('server.manifest = "manifest.json"')
    project.set('server.shim = "shim.mjs"')
    project.ok("manifest", "-o", "manifest.json")
    project.ok("shim")
    write(tmp_path / "package.json", {"version": "1.1.0"})
    assert "server.json has fallen behind 1.1.0" in project.ok("check")
    project.serve(GET, BOOK)
    assert "manifest-stale" in project.blocked_by()
    assert "server.json has fallen behind 1.1.0" in project.ok("release")
