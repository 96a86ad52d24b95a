"""Short ways to write contracts, and to compare them."""

import jsonschema
from referencing import Registry

import mcpver

STRING = {"type": "string"}
INTEGER = {"type": "integer"}
NUMBER = {"type": "number"}
BOOLEAN = {"type": "boolean"}
NULL = {"type": "null"}
DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"


def record(*required, **properties):
    """Builds the schema of an object with these properties."""
    return {"type": "object", "properties": properties, "required": list(required)}


def closed(*required, **properties):
    """Builds the schema of an object that refuses undeclared properties."""
    return {**record(*required, **properties), "additionalProperties": False}


def array(items, **keywords):
    return {"type": "array", "items": items, **keywords}


def tool(name="t", description=None, schema=None, **fields):
    """Builds a tool definition."""
    described = {"description": description} if description else {}
    return {
        "name": name,
        "inputSchema": {"type": "object"} if schema is None else schema,
        **described,
        **fields,
    }


def compare_tools(old, new, **options):
    """Compares two lists of tool definitions."""
    return mcpver.compare(mcpver.Contract(tools=tuple(old)), mcpver.Contract(tools=tuple(new)), **options)


def schema_findings(old, new, side="input", **options):
    """Gives the findings between two schemas of one tool, and checks each witness."""
    before, after = ({**tool(), f"{side}Schema": schema} for schema in (old, new))
    findings = compare_tools([before], [after], **options).findings
    for finding in findings:
        if finding.witness:
            assert_true_witness(finding, old, new)
    return findings


def rules(findings):
    """Lists the rule ids of some findings, or of a comparison, in sorted order."""
    return sorted(finding.rule for finding in getattr(findings, "findings", findings))


def accepts(schema, value):
    """Tells whether a schema accepts a value, using a validator that mcpver does not use."""
    validator = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    return validator(schema, registry=Registry()).is_valid(value)


def has_path(value, steps):
    """Tells whether a value has anything at a path, where `*` is any member."""
    if not steps:
        return True
    if not isinstance(value, dict | list):
        return False
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return any(steps[0] in ("*", str(key)) and has_path(member, steps[1:]) for key, member in members)


def is_true_witness(finding, old, new):
    """Tells whether a finding's witness shows what its kind says."""
    witness = finding.witness
    if witness.kind == "rejected":
        sender, receiver = (old, new) if witness.side == "input" else (new, old)
        return accepts(sender, witness.value) and not accepts(receiver, witness.value)
    steps = [step.replace("~1", "/").replace("~0", "~") for step in finding.path.split("/")[1:]]
    return accepts(old, witness.value) and has_path(witness.value, steps) == (witness.kind != "default")


def assert_true_witness(finding, old, new):
    assert is_true_witness(finding, old, new), (finding, old, new)


CARD = record("kind", "number", kind={"const": "card"}, number=STRING)
BANK = record("kind", "iban", kind={"const": "bank"}, iban=STRING)


def at_x(old, new, side="input", **options):
    """Gives the findings when the schema of a property named `x` changes."""
    return schema_findings(record(x=old), record(x=new), side, **options)


def text(**keywords):
    return {**STRING, **keywords}


def count(**keywords):
    return {**INTEGER, **keywords}


def mapping(values):
    """Builds the schema of an object with any keys and these values."""
    return {"type": "object", "additionalProperties": values}
