"""Decides, for one request, what the server gets and what becomes of its reply."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from msgspec import Struct

from mcpver.migrations.manifest import Manifest
from mcpver.protocol import http_headers, replies
from mcpver.protocol.contract import KIND_BY_CALL_METHOD, PROMPTS, TOOLS, Section
from mcpver.protocol.http_headers import Headers
from mcpver.protocol.meta_keys import ADDED
from mcpver.protocol.replies import RpcReply
from mcpver.protocol.revisions import HANDSHAKE_METHODS
from mcpver.rewrite.calls import (
    ResolvedCall,
    depends_on_list,
    has_unlisted_target,
    resolve_call,
    withhold_migrations,
)
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.completions import find_prompt_to_complete, rewrite_completion_params
from mcpver.rewrite.known_schemas import KnownSchemas
from mcpver.rewrite.lists import build_shown_schema, reword_descriptions, rewrite_page
from mcpver.rewrite.published import INFO_TOOL, build_manifest_resource, build_public_manifest
from mcpver.rewrite.results.conversion import ResultConversion, find_result_conversion
from mcpver.rewrite.server_lists import ListUnavailableError, MayAskServer, read_server_list
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json, encode_json_file

# Gives None where the reply stays as it is.
ReplyEdit: TypeAlias = Callable[[RpcReply], RpcReply | None]

_LISTS = {section.method: section for section in (TOOLS, PROMPTS)}
_SECTIONS: dict[str, Section] = {section.kind: section for section in (TOOLS, PROMPTS)}
_RESOURCE_LISTS = {"resources/list": "resources", "resources/templates/list": "resourceTemplates"}
# Any other request passes without a look.
METHODS = frozenset(
    {
        *KIND_BY_CALL_METHOD,
        *_LISTS,
        *_RESOURCE_LISTS,
        *HANDSHAKE_METHODS,
        "resources/read",
        "completion/complete",
    }
)
_INFO_KEY = ("tool", INFO_TOOL["name"])


class RequestHandling(Struct, kw_only=True):
    """What to do with one request. With no field set, it and its reply pass unchanged."""

    # Forwarded in place of the request's own params.
    params: JsonObject | None = None
    # If set, the caller gets this reply and the request is not forwarded.
    answer: RpcReply | None = None
    edit: ReplyEdit | None = None
    call: ResolvedCall | None = None
    result_conversion: ResultConversion | None = None
    # The call's notices may go into `structuredContent` too.
    has_room_for_notice: bool = False
    # HTTP headers to set. One whose value is None is dropped.
    headers: dict[str, str | None] | None = None


class Rewriter:
    """Applies one view to requests and replies. Without a manifest it changes nothing."""

    # Whether its lists depend on a lock, and so may change while the server's do not.
    follows_lock = False

    def __init__(
        self, manifest: Manifest | None, view: NameView, *, has_info_tool: bool, warn: Callable[[str], None]
    ) -> None:
        self.view, self.known = view, KnownSchemas(view)
        self._manifest, self._warn = manifest, warn
        self._has_info_tool = bool(manifest) and has_info_tool and not view.pin
        self._resource = build_manifest_resource(manifest) if manifest else {}
        self._lacks_resources = False
        self._warned_names: set[str] = set()
        # A transport that signs in by itself shares here the Authorization values that it sends.
        self.sent_credentials: set[str] = set()

    def count_own_changes(self) -> int:
        """Counts how often its lists have changed without the server announcing it, as when the lock changes.

        It is cheap, and any thread may call it. A transport tells its clients when the count has risen.
        """
        return 0

    def exposes_server(self) -> bool:
        """Tells whether anything of the server's may reach a client now. It may not while a lock lacks it."""
        return True

    def decide(
        self,
        method: str,
        params: JsonObject,
        catalogue: Catalogue,
        headers: Headers | None = None,
        *,
        is_only_client: bool = False,
    ) -> MayAskServer[RequestHandling]:
        """Decides how one request is handled.

        With `is_only_client`, what the server said of itself in the handshake holds for this request.
        """
        try:
            if method in KIND_BY_CALL_METHOD:
                return (yield from self._handle_call(KIND_BY_CALL_METHOD[method], params, catalogue, headers))
            if method == "resources/read" and self._resource and params.get("uri") == self._resource["uri"]:
                return (yield from self._handle_manifest_read(params, catalogue))
        except ListUnavailableError as error:
            return RequestHandling(answer=error.reply)
        if method in _LISTS:
            edit = partial(self._edit_list, _LISTS[method], params, catalogue, self.known.changes)
            return RequestHandling(edit=edit)
        if not self._manifest:
            return RequestHandling()
        if method in _RESOURCE_LISTS:
            return self._handle_resource_list(_RESOURCE_LISTS[method], params, is_only_client=is_only_client)
        if method == "completion/complete":
            return (yield from self._handle_completion(params, catalogue))
        return RequestHandling(edit=self.edit_handshake if method in HANDSHAKE_METHODS else None)

    def _handle_manifest_read(
        self, params: JsonObject, catalogue: Catalogue
    ) -> MayAskServer[RequestHandling]:
        manifest = yield from self._build_public_manifest(params, catalogue)
        contents = [
            {
                "uri": params["uri"],
                "mimeType": "application/json",
                "text": encode_json_file(manifest).decode(),
            }
        ]
        return RequestHandling(
            answer=replies.make_result_reply(params, {"contents": contents}, is_cacheable=True)
        )

    def _handle_resource_list(self, key: str, params: JsonObject, *, is_only_client: bool) -> RequestHandling:
        edit = partial(self._edit_resource_list, key, params)
        if is_only_client and self._lacks_resources:
            # Not forwarded, because a server may crash on a method that it never offered.
            return RequestHandling(answer=edit(replies.make_error_reply(replies.METHOD_NOT_FOUND, "")))
        return RequestHandling(edit=edit)

    def schema_of(self, tool: str, params: JsonObject) -> MayAskServer[JsonObject]:
        """Returns the server's input schema, or an empty one if it does not list the tool to this caller."""
        if ("tool", tool) not in self.known.schemas:
            try:
                yield from read_server_list(TOOLS, params, self.known)
            except ListUnavailableError:
                return {}
        return self.known.schemas.get(("tool", tool), {})

    def _handle_call(
        self, kind: str, params: JsonObject, catalogue: Catalogue, headers: Headers | None
    ) -> MayAskServer[RequestHandling]:
        name = params.get("name")
        if not isinstance(name, str):
            missing = replies.make_error_reply(replies.INVALID_PARAMS, "A name is missing.")
            return RequestHandling(answer=missing if self.view.hides_names else None)
        has_name_header = headers is not None and http_headers.NAME_HEADER in headers
        if (
            headers is not None
            and has_name_header
            and not http_headers.header_matches(headers[http_headers.NAME_HEADER], name)
        ):
            return RequestHandling(answer=http_headers.make_mismatch_reply(http_headers.NAME_HEADER))
        call = yield from self._resolve(kind, name, params.get("arguments"), params, catalogue)
        is_info = self._has_info_tool and (kind, name) == _INFO_KEY
        is_handled_here = is_info or call.refusal or call.is_rewritten
        if is_handled_here and headers is not None and not has_name_header and replies.revision_of(params):
            return RequestHandling(answer=http_headers.make_mismatch_reply(http_headers.NAME_HEADER))
        if call.refusal:
            return RequestHandling(answer=replies.make_refusal_reply(kind, params, call.refusal), call=call)
        if is_info:
            answer = yield from self._answer_info(params, catalogue)
            if answer:
                return RequestHandling(answer=answer)
        return (yield from self._forward_call(call, params, catalogue, headers if has_name_header else None))

    def _forward_call(
        self, call: ResolvedCall, params: JsonObject, catalogue: Catalogue, headers: Headers | None
    ) -> MayAskServer[RequestHandling]:
        """`headers` are given only if they repeat the call."""
        handling = RequestHandling(call=call)
        if call.forwarding is None:
            return handling
        handling.has_room_for_notice = self._has_room_for_notice(call, catalogue)
        handling.result_conversion = find_result_conversion(call, catalogue.find(call.kind, call.target))
        if call.is_rewritten:
            handling.params = call.rewrite_params(params)
        # A caller who holds an old schema sends the headers that it asked for, even if the call is unchanged.
        if headers and (call.is_rewritten or call.forwarding.old_input):
            return (yield from self._rewrite_headers(handling, call, params, headers))
        return handling

    def _resolve(
        self, kind: str, name: str, arguments: Json, params: JsonObject, catalogue: Catalogue
    ) -> MayAskServer[ResolvedCall]:
        """Resolves a call, after reading the caller's list if that could matter.

        A call therefore goes the same way whether or not its caller has listed the tools.
        """
        call = resolve_call(self.view, catalogue, kind, name, arguments)
        if not depends_on_list(self.view, call):
            return call
        # A server that still has an old name is probably in the middle of a rollout, and may drop it unannounced.
        # One that lacks the target may have added it.
        may_be_stale = catalogue.has_own_old_name(kind, name) or has_unlisted_target(
            self.view, catalogue, call
        )
        if self._is_current(catalogue, kind) and not may_be_stale:
            return call
        # A caller may be allowed to call and not to list. Then what is known already decides.
        with suppress(ListUnavailableError):
            yield from self._refresh_catalogue(_SECTIONS[kind], params, catalogue)
        call = resolve_call(self.view, catalogue, kind, name, arguments)
        if kind in catalogue.read_at and has_unlisted_target(self.view, catalogue, call):
            return withhold_migrations(self.view, catalogue, call)
        return call

    def _is_current(self, catalogue: Catalogue, kind: str) -> bool:
        return catalogue.read_at.get(kind) == self.known.changes

    def _has_room_for_notice(self, call: ResolvedCall, catalogue: Catalogue) -> bool:
        """Whether both output schemas allow a notice: a client may validate against the old or the new one."""
        return (
            call.forwarding is not None
            and call.forwarding.has_open_output
            and self._is_current(catalogue, call.kind)
            and catalogue.find(call.kind, call.target).has_room_for_notice
        )

    def _answer_info(self, params: JsonObject, catalogue: Catalogue) -> MayAskServer[RpcReply | None]:
        """Answers `get_server_info`. Returns None if the server has a tool of that name itself."""
        document = yield from self._build_public_manifest(params, catalogue)
        if _INFO_KEY in catalogue.listed:
            return None
        text = encode_json(
            {key: value for key, value in document.items() if key != "definitions"}, sort=False
        )
        return replies.make_result_reply(params, {"content": [{"type": "text", "text": text.decode()}]})

    def _rewrite_headers(
        self, handling: RequestHandling, call: ResolvedCall, params: JsonObject, headers: Headers
    ) -> MayAskServer[RequestHandling]:
        """Checks the `Mcp-Name` and `Mcp-Param-*` headers, and makes them match the rewritten call."""
        assert call.entry
        handling.headers = {http_headers.NAME_HEADER: http_headers.encode_header_value(call.target)}
        if call.kind != "tool":
            return handling
        schema = yield from self.schema_of(call.target, params)
        if (
            call.target not in self.known.tools_with_headers
            and http_headers.PARAMETER_HEADER_PREFIX not in "".join(headers)
        ):
            return handling
        shown = build_shown_schema(call.entry, schema)
        given, forwarded = (shown, call.arguments), (schema, call.forwarded)
        is_listed = call.entry.listing is not None
        if header := http_headers.first_mismatch(headers, given, forwarded, is_listed=is_listed):
            return RequestHandling(answer=http_headers.make_mismatch_reply(header))
        handling.headers |= http_headers.replace_argument_headers(shown, schema, call.forwarded)
        return handling

    def _edit_list(
        self, section: Section, params: JsonObject, catalogue: Catalogue, changes: int, reply: RpcReply
    ) -> RpcReply | None:
        """Rewrites a page of a list. `changes` counts the changes announced before it was asked for."""
        result = as_object(reply.get("result"))
        page = result.get(section.key)
        if not isinstance(page, list):
            return None
        is_first, is_last = params.get("cursor") is None, result.get("nextCursor") is None
        on_earlier_pages = () if is_first else set(catalogue.listed)
        self.known.note(section.kind, page)
        catalogue.note(section.kind, page, is_first=is_first)
        self._warn_of_old_names(catalogue)
        if is_first and is_last:
            catalogue.read_at[section.kind] = changes
        shown = rewrite_page(self.view, section.kind, page, catalogue.shadowed, on_earlier_pages)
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

    def _refresh_catalogue(
        self, section: Section, params: JsonObject, catalogue: Catalogue
    ) -> MayAskServer[list[str]]:
        """Reads the caller's list anew, and gives the server's own names in it."""
        changes = self.known.changes
        definitions = (yield from read_server_list(section, params, self.known)).definitions
        catalogue.note(section.kind, definitions, is_first=True)
        self._warn_of_old_names(catalogue)
        catalogue.read_at[section.kind] = changes
        own = (entry for entry in definitions if ADDED not in as_object(as_object(entry).get("_meta")))
        return list(dict.fromkeys(filter(None, map(section.name_of, own))))

    def _build_public_manifest(self, params: JsonObject, catalogue: Catalogue) -> MayAskServer[JsonObject]:
        assert self._manifest
        listable = {"tool": (yield from self._refresh_catalogue(TOOLS, params, catalogue))}
        if any(entry.key.kind == "prompt" for entry in self._manifest.migrations.entries()):
            listable["prompt"] = yield from self._refresh_catalogue(PROMPTS, params, catalogue)
        return build_public_manifest(self._manifest, self.view, listable)

    def _edit_resource_list(self, key: str, params: JsonObject, reply: RpcReply) -> RpcReply | None:
        """Adds the manifest to the first page of resources, even if the server has no resources."""
        ours = []
        if key == "resources" and params.get("cursor") is None:
            ours.append(self._resource)
        if replies.error_code_of(reply) == replies.METHOD_NOT_FOUND:
            return replies.make_result_reply(params, {key: ours}, is_cacheable=True)
        result = reply.get("result")
        if not ours or not isinstance(result, dict):
            return None
        page = result.get(key) or []
        if not isinstance(page, list):
            return None
        is_there = any(as_object(entry).get("uri") == self._resource["uri"] for entry in page)
        return None if is_there else {"result": _without_tag(result) | {key: [*page, *ours]}}

    def edit_handshake(self, reply: RpcReply) -> RpcReply | None:
        """Rewords the server's instructions, and announces resources so that the manifest can be read."""
        result = as_object(reply.get("result"))
        if "capabilities" not in result:
            return None
        edited = dict(result)
        if "instructions" in result:
            edited |= reword_descriptions({"instructions": result["instructions"]}, self.view.shown_names)
        capabilities = as_object(result["capabilities"])
        self._lacks_resources = capabilities.get("resources") is None
        if self._lacks_resources:
            experimental: JsonObject = as_object(capabilities.get("experimental")) | {
                ADDED: {"resources": {}}
            }
            edited["capabilities"] = capabilities | {"resources": {}, "experimental": experimental}
        return None if edited == result else {"result": _without_tag(edited)}

    def _handle_completion(self, params: JsonObject, catalogue: Catalogue) -> MayAskServer[RequestHandling]:
        prompt = find_prompt_to_complete(params)
        if prompt is None:
            return RequestHandling()
        call = yield from self._resolve("prompt", *prompt, params, catalogue)
        if call.refusal:
            return RequestHandling(answer=replies.make_refusal_reply("prompt", params, call.refusal))
        return RequestHandling(params=rewrite_completion_params(params, call))


def _without_tag(result: JsonObject) -> JsonObject:
    """Drops the `tag`, so that a cache does not take the edited result for the server's own."""
    return {key: value for key, value in result.items() if key != "tag"}
