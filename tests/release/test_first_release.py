"""A project that was written by hand records its first release through the gate."""

import pytest
from helpers.project import GET, LATER, SUNSET, Project


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.serve(GET)
    project.config.write_text('[server]\nname = "parcels"\nsource = "tools.json"\n')
    return project


def rename(to, sunset):
    return f'[[rename]]\nfrom = "where_is"\nto = "{to}"\nmode = "forward"\n' + (
        f"sunset = {sunset}" if sunset else ""
    )


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        (rename("no_such_tool", SUNSET), "migration-misfit"),
        (rename("get_parcel", None), "sunset-missing"),
        (rename("get_parcel", "2027-01-10"), "sunset-too-soon"),
        ('[surface.acme.tools]\nnothing = "none"', "migration-misfit"),
    ],
)
def test_a_fault_blocks_it(project, entry, rule):
    project.add(entry)
    assert project.blocked_by("release", "1.0.0") == [rule]
    assert not (project.folder / "contracts").exists()


def test_a_name_from_before_the_history_may_be_served(project):
    project.add(rename("get_parcel", SUNSET))
    project.ok("release", "1.0.0")
    assert project.blocked_by() == []
    project.today = LATER
    assert project.blocked_by() == ["sunset-passed"]


def test_a_tool_that_clients_cannot_use_needs_a_sign_off(project):
    project.serve(GET, {"name": "broken", "inputSchema": {"type": "object", "required": 3}})
    assert project.blocked_by("release", "1.0.0") == ["schema-invalid"]
    project.ok("approve", "--all", "--reason", "Nobody calls it yet")
    project.ok("release", "1.0.0")
    assert [approval["rule"] for approval in project.recorded("1.0.0")["approvals"]] == ["schema-invalid"]
    assert list(project.folder.glob("contracts/approvals/*")) == []
