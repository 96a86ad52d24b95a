"""Writes the files that derive from the source. Run it with the Python of .venv; a test fails until you do."""

import json
from pathlib import Path

import msgspec
from picture import picture

from mcpver.config.tables import Config
from mcpver.findings.rules import RULES
from mcpver.lock.lock_file import Lock
from mcpver.lock.seen import SeenList
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.render.rule_reference import rules_as_markdown
from mcpver.serve.shim.generate import generate_shim

ROOT = Path(__file__).resolve().parent.parent


def json_schema(kind):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(kind)}
    if kind is Config:
        # Only releases and manifests have this key.
        del schema["$defs"]["NameChange"]["properties"]["family"]
    return json.dumps(schema, indent=2) + "\n"


def example_shim():
    """Gives a shim with no migrations, which the TypeScript example needs to start before its guide is followed."""
    manifest = Manifest(
        name="parcels",
        version="1.0.0",
        releases=("1.0.0",),
        tools=(),
        migrations=Migrations(),
        definitions={},
    )
    return generate_shim(manifest, "mcpver-shim.ts")


FILES = {
    ROOT / "docs/report.svg": picture(),
    ROOT / "docs/reference/rules.md": rules_as_markdown(list(RULES.values())),
    ROOT / "examples/parcels-ts/mcpver-shim.ts": example_shim(),
    ROOT / "schemas/manifest.schema.json": json_schema(Manifest),
    ROOT / "schemas/mcpver-toml.schema.json": json_schema(Config),
    ROOT / "schemas/lock.schema.json": json_schema(Lock),
    ROOT / "schemas/seen.schema.json": json_schema(SeenList),
}

if __name__ == "__main__":
    for path, text in FILES.items():
        path.write_text(text, encoding="utf-8")
