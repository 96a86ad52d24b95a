"""Says, for one request, what the server gets and what becomes of its reply."""

from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import TypeAlias, TypeVar

from msgspec import Struct

from mcpver.migrations.manifest import Manifest
from mcpver.protocol import headers as mirrored
from mcpver.protocol import replies
from mcpver.protocol.contract import PROMPTS, TOOLS, Section
from mcpver.protocol.headers import Headers
from mcpver.protocol.meta_keys import ADDED
from mcpver.protocol.replies import RpcReply
from mcpver.rewrite.arguments import RefusedError
from mcpver.rewrite.calls import ResolvedCall, depends_on_list, resolve_call
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.completions import find_prompt_to_complete, rewrite_completion_params
from mcpver.rewrite.known_schemas import KnownSchemas
from mcpver.rewrite.lists import build_shown_schema, reword_descriptions, rewrite_page
from mcpver.rewrite.published import INFO_TOOL, build_manifest_resource, build_public_manifest
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json, encode_json_file

T = TypeVar("T")
# Yields a method with its params, for the shell to send as this caller, and is sent the reply.
MayAskServer: TypeAlias = Generator[tuple[str, JsonObject], RpcReply, T]
# Gives None where the reply stays as it is.
Edit: TypeAlias = Callable[[RpcReply], RpcReply | None]

CALLS = {"tools/call": "tool", "prompts/get": "prompt"}
_LISTS = {section.method: section for section in (TOOLS, PROMPTS)}
_SECTIONS: dict[str, Section] = {section.kind: section for section in (TOOLS, PROMPTS)}
_RESOURCE_LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}
_GREETINGS = ("initialize", "server/discover")
# Any other request passes without a look.
METHODS = frozenset({*CALLS, *_LISTS, *_RESOURCE_LISTS, *_GREETINGS, "resources/read", "completion/complete"})
_MAX_PAGES = 1_000
_INFO_KEY = ("tool", INFO_TOOL["name"])


class RequestHandling(Struct, kw_only=True):
    # In place of the request's own.
    params: JsonObject | None = None
    # In place of the server's. The request is not forwarded.
    answer: RpcReply | None = None
    edit: Edit | None = None
    call: ResolvedCall | None = None
    # The call's notices may go into `structuredContent` too.
    has_room_for_notice: bool = False
    # To set, or for None to drop.
    headers: dict[str, str | None] | None = None


class UnlistedError(Exception):
    def __init__(self, reply: RpcReply) -> None:
        self.reply = reply


class Rewriter:
    """Without a manifest it changes nothing."""

    def __init__(
        self, manifest: Manifest | None, view: NameView, *, has_info_tool: bool, warn: Callable[[str], None]
    ) -> None:
        self.view, self.known = view, KnownSchemas(view)
        self._manifest, self._warn = manifest, warn
        self._has_info_tool = bool(manifest) and has_info_tool and not view.pin
        self._resource = build_manifest_resource(manifest) if manifest else {}
        self._lacks_resources = False
        self._warned_names: set[str] = set()

    def plan(
        self,
        method: str,
        params: JsonObject,
        catalogue: Catalogue,
        headers: Headers | None = None,
        *,
        is_alone: bool = False,
    ) -> MayAskServer[RequestHandling]:
        """`is_alone`: the server has this one client, so what it said of itself holds for this request."""
        try:
            if method in CALLS:
                return (yield from self._call(CALLS[method], params, catalogue, headers))
            if method in _LISTS:
                changes = self.known.changes
                return RequestHandling(edit=partial(self._listed, _LISTS[method], params, catalogue, changes))
            if method == "resources/read" and self._resource and params.get("uri") == self._resource["uri"]:
                text = encode_json_file((yield from self._published(params, catalogue))).decode()
                contents = [{"uri": params["uri"], "mimeType": "application/json", "text": text}]
                return RequestHandling(
                    answer=replies.make_result_reply(params, {"contents": contents}, is_cacheable=True)
                )
        except UnlistedError as error:
            return RequestHandling(answer=error.reply)
        if not self._manifest:
            return RequestHandling()
        if method in _RESOURCE_LISTS:
            edit = partial(self._resources, _RESOURCE_LISTS[method], params)
            # A server need not survive a method that it never offered.
            is_needless = is_alone and self._lacks_resources
            return (
                RequestHandling(answer=edit(replies.make_error_reply(replies.METHOD_NOT_FOUND, "")))
                if is_needless
                else RequestHandling(edit=edit)
            )
        if method == "completion/complete":
            return (yield from self._completion(params, catalogue))
        return RequestHandling(edit=self.greeted if method in _GREETINGS else None)

    def schema_of(self, tool: str, params: JsonObject) -> MayAskServer[JsonObject]:
        """The server's input schema, or an empty one for a tool that it does not list to this caller."""
        if ("tool", tool) not in self.known.schemas:
            try:
                yield from self._read_list(TOOLS, params)
            except UnlistedError:
                return {}
        return self.known.schemas.get(("tool", tool), {})

    def _call(
        self, kind: str, params: JsonObject, catalogue: Catalogue, headers: Headers | None
    ) -> MayAskServer[RequestHandling]:
        name = params.get("name")
        if not isinstance(name, str):
            missing = replies.make_error_reply(replies.INVALID_PARAMS, "A name is missing.")
            return RequestHandling(answer=missing if self.view.hides_names else None)
        is_named = headers is not None and mirrored.NAME in headers
        if headers is not None and is_named and not mirrored.says(headers[mirrored.NAME], name):
            return RequestHandling(answer=mirrored.mismatch(mirrored.NAME))
        call = yield from self._resolve(kind, name, params.get("arguments"), params, catalogue)
        is_info = self._has_info_tool and (kind, name) == _INFO_KEY
        is_ours = is_info or call.refusal or call.is_rewritten
        if is_ours and headers is not None and not is_named and replies.revision_of(params):
            return RequestHandling(answer=mirrored.mismatch(mirrored.NAME))
        if call.refusal:
            return RequestHandling(answer=replies.make_refusal_reply(kind, params, call.refusal), call=call)
        if is_info and (answer := (yield from self._answer_info(params, catalogue))):
            return RequestHandling(answer=answer)
        plan = RequestHandling(call=call, has_room_for_notice=self._has_room_for_notice(call, catalogue))
        if not call.is_rewritten:
            return plan
        arguments = {} if call.forwarded is None else {"arguments": call.forwarded}
        plan.params = params | {"name": call.target} | arguments
        return (yield from self._remirrored(plan, call, params, headers)) if is_named and headers else plan

    def _resolve(
        self, kind: str, name: str, arguments: Json, params: JsonObject, catalogue: Catalogue
    ) -> MayAskServer[ResolvedCall]:
        """Reads the caller's list first where that matters, so a call goes one way whether or not it has listed."""
        call = resolve_call(self.view, catalogue, kind, name, arguments)
        if not depends_on_list(self.view, call):
            return call
        # A server that still has an old name is probably in the middle of a rollout, and may drop it unannounced.
        if self._is_current(catalogue, kind) and not catalogue.has_own_old_name(kind, name):
            return call
        # A caller may be allowed to call and not to list. Then what is known already decides.
        with suppress(UnlistedError):
            yield from self._refresh(_SECTIONS[kind], params, catalogue)
        return resolve_call(self.view, catalogue, kind, name, arguments)

    def _is_current(self, catalogue: Catalogue, kind: str) -> bool:
        return catalogue.read_at.get(kind) == self.known.changes

    def _has_room_for_notice(self, call: ResolvedCall, catalogue: Catalogue) -> bool:
        """A client validates against the old output schema or the current one, so both must have room."""
        return (
            call.entry is not None
            and call.entry.has_open_output
            and self._is_current(catalogue, call.kind)
            and catalogue.find(call.kind, call.target).has_room_for_notice
        )

    def _answer_info(self, params: JsonObject, catalogue: Catalogue) -> MayAskServer[RpcReply | None]:
        """None where the server has a tool of that name itself."""
        document = yield from self._published(params, catalogue)
        if _INFO_KEY in catalogue.listed:
            return None
        text = encode_json(
            {key: value for key, value in document.items() if key != "definitions"}, sort=False
        )
        return replies.make_result_reply(params, {"content": [{"type": "text", "text": text.decode()}]})

    def _remirrored(
        self, plan: RequestHandling, call: ResolvedCall, params: JsonObject, headers: Headers
    ) -> MayAskServer[RequestHandling]:
        assert call.entry
        plan.headers = {mirrored.NAME: mirrored.spelled(call.target)}
        if call.kind != "tool":
            return plan
        schema = yield from self.schema_of(call.target, params)
        if call.target not in self.known.mirroring and mirrored.PARAMETER not in "".join(headers):
            return plan
        shown = build_shown_schema(call.entry, schema)
        given, forwarded = (shown, call.arguments), (schema, call.forwarded)
        if header := mirrored.first_mismatch(headers, given, forwarded, is_listed=call.entry.is_listed):
            return RequestHandling(answer=mirrored.mismatch(header))
        plan.headers |= {header: None for side in (shown, schema) for header, _ in mirrored.annotated(side)}
        plan.headers |= mirrored.for_arguments(schema, call.forwarded)
        return plan

    def _listed(
        self, section: Section, params: JsonObject, catalogue: Catalogue, changes: int, reply: RpcReply
    ) -> RpcReply | None:
        """`changes` counts the changes that were announced before the list was asked for."""
        result = as_object(reply.get("result"))
        page = result.get(section.key)
        if not isinstance(page, list):
            return None
        is_first, is_last = params.get("cursor") is None, result.get("nextCursor") is None
        self.known.note(section.kind, page)
        catalogue.note(section.kind, page, is_first=is_first)
        self._warn_of_old_names(catalogue)
        if is_first and is_last:
            catalogue.read_at[section.kind] = changes
        shown = rewrite_page(self.view, section.kind, page, catalogue.shadowed)
        if self._has_info_tool and section is TOOLS and is_last and _INFO_KEY not in catalogue.listed:
            shown.append(INFO_TOOL)
        # The tag on one page may stand for the other pages too.
        may_change_other_pages = (self.view.entries or self._has_info_tool) and not (is_first and is_last)
        if shown == page and not ("tag" in result and may_change_other_pages):
            return None
        return {"result": _without_tag(result) | {section.key: shown}}

    def _warn_of_old_names(self, catalogue: Catalogue) -> None:
        for kind, name in sorted(catalogue.shadowed):
            if catalogue.has_own_old_name(kind, name) and name not in self._warned_names:
                self._warned_names.add(name)
                self._warn(f"the server lists {name}, which is declared renamed; calls to it pass unchanged")

    def _refresh(self, section: Section, params: JsonObject, catalogue: Catalogue) -> MayAskServer[list[str]]:
        """Reads the caller's list anew, and gives the server's own names in it."""
        changes = self.known.changes
        definitions = yield from self._read_list(section, params)
        catalogue.note(section.kind, definitions, is_first=True)
        self._warn_of_old_names(catalogue)
        catalogue.read_at[section.kind] = changes
        own = (entry for entry in definitions if ADDED not in as_object(as_object(entry).get("_meta")))
        return list(dict.fromkeys(filter(None, map(section.name_of, own))))

    def _read_list(self, section: Section, params: JsonObject) -> MayAskServer[list[Json]]:
        """The whole list, as the server gives it to the caller who sent `params`."""
        base = build_list_params(params)
        definitions: list[Json] = []
        cursors: list[Json] = []
        while len(cursors) < _MAX_PAGES:
            reply = yield section.method, base | {"cursor": cursors[-1]} if cursors else base
            result = as_object(reply.get("result"))
            if "error" in reply and replies.error_code_of(reply) != replies.METHOD_NOT_FOUND:
                raise UnlistedError(reply)
            page = result[section.key] if isinstance(result.get(section.key), list) else []
            self.known.note(section.kind, page)
            definitions += page
            if result.get("nextCursor") is None:
                return definitions
            if result["nextCursor"] in cursors:
                break
            cursors.append(result["nextCursor"])
        raise UnlistedError(
            replies.make_error_reply(replies.INTERNAL_ERROR, f"The server's {section.method} never ends.")
        )

    def _published(self, params: JsonObject, catalogue: Catalogue) -> MayAskServer[JsonObject]:
        assert self._manifest
        listable = {"tool": (yield from self._refresh(TOOLS, params, catalogue))}
        if any(entry.key[1] == "prompt" for entry in self._manifest.migrations.entries()):
            listable["prompt"] = yield from self._refresh(PROMPTS, params, catalogue)
        return build_public_manifest(self._manifest, self.view, listable)

    def _resources(self, key: str, params: JsonObject, reply: RpcReply) -> RpcReply | None:
        ours = [self._resource] * (key == "resources" and params.get("cursor") is None)
        if replies.error_code_of(reply) == replies.METHOD_NOT_FOUND:
            return replies.make_result_reply(params, {key: ours}, is_cacheable=True)
        result = reply.get("result")
        if not ours or not isinstance(result, dict) or not isinstance(page := result.get(key) or [], list):
            return None
        is_there = any(as_object(entry).get("uri") == self._resource["uri"] for entry in page)
        return None if is_there else {"result": _without_tag(result) | {key: [*page, *ours]}}

    def greeted(self, reply: RpcReply) -> RpcReply | None:
        result = as_object(reply.get("result"))
        if "capabilities" not in result:
            return None
        edited = result | reword_descriptions(
            {k: result[k] for k in ("instructions",) if k in result}, self.view.words
        )
        capabilities = as_object(result["capabilities"])
        self._lacks_resources = capabilities.get("resources") is None
        if self._lacks_resources:
            experimental: JsonObject = as_object(capabilities.get("experimental")) | {
                ADDED: {"resources": {}}
            }
            edited["capabilities"] = capabilities | {"resources": {}, "experimental": experimental}
        return None if edited == result else {"result": _without_tag(edited)}

    def _completion(self, params: JsonObject, catalogue: Catalogue) -> MayAskServer[RequestHandling]:
        prompt = find_prompt_to_complete(params)
        if prompt is None:
            return RequestHandling()
        call = yield from self._resolve("prompt", *prompt, params, catalogue)
        try:
            return RequestHandling(params=rewrite_completion_params(params, call))
        except RefusedError as error:
            return RequestHandling(answer=replies.make_refusal_reply("prompt", params, str(error)))


def _without_tag(result: JsonObject) -> JsonObject:
    """A `tag` identifies what the server sent. A cache must not take our version of it for the same thing."""
    return {key: value for key, value in result.items() if key != "tag"}


def build_list_params(params: JsonObject) -> JsonObject:
    """For a request of our own, in the era and the name of the caller who sent `params`."""
    meta = {key: value for key, value in as_object(params.get("_meta")).items() if key != "progressToken"}
    return {"_meta": meta} if meta else {}
