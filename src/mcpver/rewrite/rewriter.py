"""Says, for one request, what the server gets and what becomes of its reply."""

from collections.abc import Callable, Generator
from functools import partial
from typing import TypeAlias, TypeVar

from msgspec import Struct

from mcpver.model.contract import PROMPTS, TOOLS, Section
from mcpver.model.json_value import Json, JsonObject, as_object, encode, json_file
from mcpver.model.manifest import Manifest
from mcpver.model.marks import ADDED
from mcpver.rewrite import headers as mirrored
from mcpver.rewrite import replies
from mcpver.rewrite.arguments import RefusedError
from mcpver.rewrite.calls import Call, resolve
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.completions import completion_params
from mcpver.rewrite.headers import Headers
from mcpver.rewrite.lists import page_in, reworded, schema_for
from mcpver.rewrite.published import INFO_TOOL, published, resource_of
from mcpver.rewrite.replies import Reply
from mcpver.rewrite.view import View

T = TypeVar("T")
# Yields a method with its params, for the shell to send as this caller, and is sent the reply.
Asking: TypeAlias = Generator[tuple[str, JsonObject], Reply, T]
# Gives None where the reply stays as it is.
Edit: TypeAlias = Callable[[Reply], Reply | None]

CALLS = {"tools/call": "tool", "prompts/get": "prompt"}
_LISTS = {section.method: section for section in (TOOLS, PROMPTS)}
_RESOURCE_LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}
_GREETINGS = ("initialize", "server/discover")
# Any other request passes without a look.
METHODS = frozenset({*CALLS, *_LISTS, *_RESOURCE_LISTS, *_GREETINGS, "resources/read", "completion/complete"})
_MAX_PAGES = 1_000


class Plan(Struct, kw_only=True):
    # In place of the request's own.
    params: JsonObject | None = None
    # In place of the server's. The request is not forwarded.
    answer: Reply | None = None
    edit: Edit | None = None
    call: Call | None = None
    # To set, or for None to drop.
    headers: dict[str, str | None] | None = None


class UnlistedError(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class Rewriter:
    """Without a manifest it changes nothing."""

    def __init__(
        self, manifest: Manifest | None, view: View, *, has_info_tool: bool, warn: Callable[[str], None]
    ) -> None:
        self.view, self.catalogue = view, Catalogue(view)
        self._manifest, self._warn = manifest, warn
        self._has_info_tool = bool(manifest) and has_info_tool and not view.pin
        self._resource = resource_of(manifest) if manifest else {}
        self._lacks_resources = False

    def plan(
        self, method: str, params: JsonObject, headers: Headers | None = None, *, is_alone: bool = False
    ) -> Asking[Plan]:
        """`is_alone`: the server has this one client, so what it said of itself holds for this request."""
        try:
            if method in CALLS:
                return (yield from self._call(CALLS[method], params, headers))
            if method in _LISTS:
                return Plan(edit=partial(self._listed, _LISTS[method], params))
            if method == "resources/read" and self._resource and params.get("uri") == self._resource["uri"]:
                text = json_file((yield from self._published(params))).decode()
                contents = [{"uri": params["uri"], "mimeType": "application/json", "text": text}]
                return Plan(answer=replies.success(params, {"contents": contents}, is_cacheable=True))
        except UnlistedError as error:
            return Plan(answer=error.reply)
        if not self._manifest:
            return Plan()
        if method in _RESOURCE_LISTS:
            edit = partial(self._resources, _RESOURCE_LISTS[method], params)
            # A server need not survive a method that it never offered.
            is_needless = is_alone and self._lacks_resources
            return (
                Plan(answer=edit(replies.failure(replies.METHOD_NOT_FOUND, "")))
                if is_needless
                else Plan(edit=edit)
            )
        if method == "completion/complete":
            return self._completion(params)
        return Plan(edit=self.greeted if method in _GREETINGS else None)

    def schema_of(self, tool: str, params: JsonObject) -> Asking[JsonObject]:
        """The server's input schema, or an empty one for a tool that it does not list to this caller."""
        if ("tool", tool) not in self.catalogue.schemas:
            try:
                yield from self._names(TOOLS, params)
            except UnlistedError:
                return {}
        return self.catalogue.schemas.get(("tool", tool), {})

    def _call(self, kind: str, params: JsonObject, headers: Headers | None) -> Asking[Plan]:
        name = params.get("name")
        if not isinstance(name, str):
            return (
                Plan(answer=replies.failure(replies.INVALID_PARAMS, "A name is missing."))
                if self.view.pin
                else Plan()
            )
        call = resolve(self.view, self.catalogue, kind, name, params.get("arguments"))
        is_info = self._has_info_tool and (kind, name) == ("tool", INFO_TOOL["name"])
        is_ours = is_info or call.refusal or call.is_rewritten
        is_mirrored = headers is not None and (
            mirrored.NAME in headers or (is_ours and replies.revision_of(params))
        )
        if is_mirrored and headers is not None and not mirrored.says(headers.get(mirrored.NAME), name):
            return Plan(answer=mirrored.mismatch(mirrored.NAME))
        if call.refusal:
            return Plan(answer=replies.refusal(kind, params, call.refusal), call=call)
        if is_info:
            document = yield from self._published(params)
            if (kind, name) not in self.catalogue.schemas:
                text = encode(
                    {key: v for key, v in document.items() if key != "definitions"}, sort=False
                ).decode()
                return Plan(answer=replies.success(params, {"content": [{"type": "text", "text": text}]}))
        if not call.is_rewritten:
            return Plan(call=call)
        arguments = {} if call.forwarded is None else {"arguments": call.forwarded}
        plan = Plan(params=params | {"name": call.target} | arguments, call=call)
        return (yield from self._remirrored(plan, call, params, headers)) if is_mirrored and headers else plan

    def _remirrored(self, plan: Plan, call: Call, params: JsonObject, headers: Headers) -> Asking[Plan]:
        assert call.entry
        plan.headers = {mirrored.NAME: mirrored.spelled(call.target)}
        if call.kind != "tool":
            return plan
        schema = yield from self.schema_of(call.target, params)
        if call.target not in self.catalogue.mirroring and mirrored.PARAMETER not in "".join(headers):
            return plan
        shown = schema_for(call.entry, schema)
        given, forwarded = (shown, call.arguments), (schema, call.forwarded)
        if header := mirrored.first_mismatch(headers, given, forwarded, is_listed=call.entry.is_listed):
            return Plan(answer=mirrored.mismatch(header))
        plan.headers |= {header: None for side in (shown, schema) for header, _ in mirrored.annotated(side)}
        plan.headers |= mirrored.for_arguments(schema, call.forwarded)
        return plan

    def _listed(self, section: Section, params: JsonObject, reply: Reply) -> Reply | None:
        result = as_object(reply.get("result"))
        page = result.get(section.key)
        if not isinstance(page, list):
            return None
        is_first = params.get("cursor") is None
        self._note(section, page, is_first=is_first)
        shown = page_in(self.view, section.kind, page, self.catalogue.shadowed)
        has_namesake = ("tool", INFO_TOOL["name"]) in self.catalogue.schemas
        if self._has_info_tool and section is TOOLS and result.get("nextCursor") is None and not has_namesake:
            shown.append(INFO_TOOL)
        return None if shown == page else {"result": result | {section.key: shown}}

    def _note(self, section: Section, page: list[Json], *, is_first: bool) -> None:
        for name in self.catalogue.note(section.kind, page, is_first=is_first):
            self._warn(f"the server lists {name}, which is declared renamed; calls to it pass unchanged")

    def _names(self, section: Section, params: JsonObject) -> Asking[list[str]]:
        """The whole list, as the server gives it to the caller who sent `params`."""
        base = list_params(params)
        names: dict[str, None] = {}
        cursors: list[Json] = []
        while len(cursors) < _MAX_PAGES:
            reply = yield section.method, base | {"cursor": cursors[-1]} if cursors else base
            result = as_object(reply.get("result"))
            if "error" in reply and replies.code_of(reply) != replies.METHOD_NOT_FOUND:
                raise UnlistedError(reply)
            page = result[section.key] if isinstance(result.get(section.key), list) else []
            self._note(section, page, is_first=not cursors)
            own = (entry for entry in page if ADDED not in as_object(as_object(entry).get("_meta")))
            names |= dict.fromkeys(filter(None, map(section.name_of, own)))
            if result.get("nextCursor") is None:
                return list(names)
            if result["nextCursor"] in cursors:
                break
            cursors.append(result["nextCursor"])
        raise UnlistedError(
            replies.failure(replies.INTERNAL_ERROR, f"The server's {section.method} never ends.")
        )

    def _published(self, params: JsonObject) -> Asking[JsonObject]:
        assert self._manifest
        listable = {"tool": (yield from self._names(TOOLS, params))}
        if any(entry.key[1] == "prompt" for entry in self._manifest.migrations.entries()):
            listable["prompt"] = yield from self._names(PROMPTS, params)
        return published(self._manifest, self.view, listable)

    def _resources(self, key: str, params: JsonObject, reply: Reply) -> Reply | None:
        ours = [self._resource] * (key == "resources" and params.get("cursor") is None)
        if replies.code_of(reply) == replies.METHOD_NOT_FOUND:
            return replies.success(params, {key: ours}, is_cacheable=True)
        result = reply.get("result")
        if not ours or not isinstance(result, dict) or not isinstance(page := result.get(key) or [], list):
            return None
        is_there = any(as_object(entry).get("uri") == self._resource["uri"] for entry in page)
        return None if is_there else {"result": result | {key: [*page, *ours]}}

    def greeted(self, reply: Reply) -> Reply | None:
        result = as_object(reply.get("result"))
        if "capabilities" not in result:
            return None
        edited = result | reworded({k: result[k] for k in ("instructions",) if k in result}, self.view.words)
        capabilities = as_object(result["capabilities"])
        self._lacks_resources = capabilities.get("resources") is None
        if self._lacks_resources:
            experimental: JsonObject = as_object(capabilities.get("experimental")) | {
                ADDED: {"resources": {}}
            }
            edited["capabilities"] = capabilities | {"resources": {}, "experimental": experimental}
        return None if edited == result else {"result": edited}

    def _completion(self, params: JsonObject) -> Plan:
        try:
            return Plan(params=completion_params(self.view, self.catalogue, params))
        except RefusedError as error:
            return Plan(answer=replies.refusal("prompt", params, str(error)))


def list_params(params: JsonObject) -> JsonObject:
    """For a request of our own, in the era and the name of the caller who sent `params`."""
    meta = {key: value for key, value in as_object(params.get("_meta")).items() if key != "progressToken"}
    return {"_meta": meta} if meta else {}
