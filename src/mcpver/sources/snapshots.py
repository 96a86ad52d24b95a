"""The snapshot format, and the other JSON files that people already have of a server."""

import json

import msgspec

from mcpver.protocol.contract import (
    PROMPTS,
    RESOURCES,
    SECTIONS,
    TEMPLATES,
    TOOLS,
    ClientView,
    Contract,
    Section,
)
from mcpver.support.errors import McpverError
from mcpver.support.json_layout import encode_laid_out_json
from mcpver.support.json_value import (
    Json,
    JsonObject,
    TooDeepError,
    as_count,
    as_object,
    as_text,
    parse_json,
    sort_keys,
)
from mcpver.support.phrasing import show_value
from mcpver.support.stored_format import why_too_new

FORMAT = 1
# A release is a snapshot with more keys, and some of its migrations need this format.
RELEASE_FORMAT = 2

_KEYS_BEYOND_TOOLS = frozenset(
    {"format", "serverInfo", "capabilities", "instructions", *(s.key for s in SECTIONS[1:])}
)
_GREETING_KEYS = frozenset({"serverInfo", "protocolVersion"})
_LIST_RESULT_KEYS = _KEYS_BEYOND_TOOLS | {"tools", "_meta", "cacheScope", "nextCursor", "resultType", "ttlMs"}
_TOOL_KEYS = frozenset(
    {"_meta", "annotations", "description", "execution", "icons", "name", "outputSchema", "title"}
)
_EXPECTED = "give a snapshot, a tools/list result, or an array of tools"


def dump(contract: Contract, about: JsonObject | None = None) -> bytes:
    """Gives the bytes of a snapshot file, with the fields of `about` at the top.

    The same server always gives the same bytes, however it orders its lists and keys.
    """
    return encode_laid_out_json({"format": FORMAT, **(about or {}), **as_document(contract)})


def as_document(contract: Contract) -> JsonObject:
    """Gives the keys of a snapshot that hold the contract."""
    document: JsonObject = {
        "serverInfo": contract.server_info,
        "protocolVersion": contract.protocol_version,
        "clientCapabilities": contract.client_capabilities,
        "capabilities": contract.capabilities,
        "instructions": contract.instructions,
    }
    for section in SECTIONS:
        definitions = contract.definitions(section)
        if definitions is not None:
            document[section.key] = section.in_order(definitions)
    if contract.views:
        document["views"] = [_view_as_json(view) for view in contract.views]
    return {key: sort_keys(value) for key, value in document.items() if value is not None}


def _view_as_json(view: ClientView) -> JsonObject:
    """Leaves out what is as the contract has it. `to_builtins` would respell the numbers in definitions."""
    blank = ClientView(era=view.era, capable=view.capable)
    differences = {
        field.encode_name: getattr(view, field.name)
        for field in msgspec.structs.fields(ClientView)
        if getattr(view, field.name) != getattr(blank, field.name)
    }
    return {"era": view.era, "capable": view.capable, **differences}


def load(data: bytes, origin: str) -> Contract:
    """Reads a contract from a snapshot or a saved list of tools. `origin` names the file in errors."""
    return load_with_document(data, origin)[0]


def load_with_document(data: bytes, origin: str) -> tuple[Contract, JsonObject]:
    """As `load`, and also gives the file's JSON, which holds the other fields of a release."""
    try:
        document = _decode(data)
        return read_document(_unwrap(document)), as_object(document)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise McpverError(f"{origin} is not JSON ({error.msg} at {place}): {_EXPECTED}") from None
    except UnicodeError:
        raise McpverError(f"{origin} is not Unicode text: save it as UTF-8") from None
    except ValueError as error:
        raise McpverError(f"cannot use {origin}: {error}") from None


def _decode(data: bytes) -> Json:
    if not data or data.isspace():
        raise ValueError(f"it is empty; {_EXPECTED}")
    try:
        return parse_json(data)
    except TooDeepError:
        raise
    except json.JSONDecodeError as error:
        # Editors allow comments and trailing commas.
        from mcpver.support.documents.jsonc import blank_comments_and_trailing_commas

        return parse_json(blank_comments_and_trailing_commas(error.doc))


def _unwrap(document: Json) -> JsonObject:
    """Gives the object that holds the lists, from a bare array of tools or a JSON-RPC response too."""
    if isinstance(document, list):
        keys = {key for entry in document for key in as_object(entry)}
        if keys.isdisjoint({"inputSchema", "input_schema"}):
            raise ValueError(f"no entry of its array has an inputSchema; {_EXPECTED}")
        return {"tools": document}
    fields = as_object(document)
    if "tools" in fields:
        return fields
    if "error" in fields:
        raise ValueError(f"it holds an error, not a list of tools: {show_value(fields['error'], 200)}")
    return as_object(fields.get("result", fields))


def read_document(document: JsonObject) -> Contract:
    """Reads a contract from the object that holds its lists. Raises ValueError if it cannot."""
    is_snapshot = isinstance(document.get("format"), int)
    newest = RELEASE_FORMAT if "migrations" in document else FORMAT
    if reason := why_too_new(document.get("format"), newest):
        raise ValueError(f"it has snapshot {reason}")
    if not isinstance(document.get("tools"), list):
        raise ValueError(f'it has no "tools" list; {_EXPECTED}')
    if document.get("nextCursor") is not None:
        raise ValueError(
            "it is one page of a longer list (it has a nextCursor); take a snapshot of the server"
        )
    if not is_snapshot:
        _check_foreign_tools(document)
    # A snapshot says what it does not know by leaving it out. In any other file that has more than
    # tools, what is left out is not there, unless the capabilities say that it is.
    is_complete = not is_snapshot and not _KEYS_BEYOND_TOOLS.isdisjoint(document)
    instructions = document.get("instructions")
    return Contract(
        tools=_read_entries(document, TOOLS, is_complete) or (),
        prompts=_read_entries(document, PROMPTS, is_complete),
        resources=_read_entries(document, RESOURCES, is_complete),
        resource_templates=_read_entries(document, TEMPLATES, is_complete),
        instructions=as_text(instructions) if is_complete or instructions is not None else None,
        capabilities=_optional_object(document, "capabilities"),
        server_info=_optional_object(document, "serverInfo"),
        protocol_version=as_text(document.get("protocolVersion")) or None,
        client_capabilities=_optional_object(document, "clientCapabilities"),
        views=_read_views(document) if is_snapshot else (),
        declared_migrations=as_object(document.get("migrations")) if is_snapshot else {},
        ttl_ms=as_count(document.get("ttlMs")),
    )


def _read_views(document: JsonObject) -> tuple[ClientView, ...]:
    try:
        views = msgspec.convert(document.get("views", ()), tuple[ClientView, ...])
    except msgspec.ValidationError as error:
        raise ValueError(f'its "views" are damaged ({error}); take the snapshot again') from None
    if views and all(view.refused for view in views):
        raise ValueError('its "views" say that every client was refused; take the snapshot again')
    return views


def _check_foreign_tools(document: JsonObject) -> None:
    """Refuses lists that only look like MCP tools: comparing them would pass whatever changed."""
    tools = document["tools"]
    if any(_is_flattened(as_object(tool).get("inputSchema")) for tool in tools):
        raise ValueError("PowerShell has turned its schemas into text; give ConvertTo-Json -Depth 100")
    if any(TOOLS.name_of(tool) and "inputSchema" in tool for tool in tools):
        return
    if tools and not any(map(TOOLS.name_of, tools)):
        raise ValueError(f'no entry of its "tools" list has a name; {_EXPECTED}')
    for key in ("input_schema", "parameters"):
        if any(key in as_object(tool) for tool in tools):
            raise ValueError(
                f'its tools have "{key}" where MCP has "inputSchema"; save them as the server sent them'
            )
    foreign = {key for tool in tools for key in as_object(tool)} - _TOOL_KEYS
    if _GREETING_KEYS.isdisjoint(document):
        foreign |= document.keys() - _LIST_RESULT_KEYS
    if foreign:
        raise ValueError(
            f"no tool in it has an inputSchema, and {show_value(min(foreign))} is no MCP field; {_EXPECTED}"
        )


def _is_flattened(schema: Json) -> bool:
    """Tells whether PowerShell's ConvertTo-Json wrote part of a schema as text, as it does below its depth."""
    properties = as_object(schema).get("properties")
    parts = (schema, properties, *as_object(properties).values())
    return any(isinstance(part, str) and part.startswith(("@{", "System.")) for part in parts)


def _read_entries(document: JsonObject, section: Section, is_complete: bool) -> tuple[Json, ...] | None:
    """Gives one list of the document, or None if the document does not record it."""
    entries = document.get(section.key)
    if entries is None:
        declared = as_object(document.get("capabilities")).get(section.capability) is not None
        listed_beside = any(s.capability == section.capability and s.key in document for s in SECTIONS)
        return () if is_complete and (not declared or listed_beside) else None
    if not isinstance(entries, list):
        raise ValueError(f'its "{section.key}" is not a list')
    return tuple(entries)


def _optional_object(document: JsonObject, key: str) -> JsonObject | None:
    return None if document.get(key) is None else as_object(document[key])
