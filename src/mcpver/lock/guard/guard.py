"""Decides, for one request, whether it reaches the server and what the client gets to see."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mcpver.lock.guard import notices
from mcpver.lock.guard.caller_lists import CallerLists, GuardedRequest
from mcpver.lock.guard.guarded_list import GuardedName
from mcpver.lock.guard.handshake import build_handshake_result, choose_version, read_server_info
from mcpver.lock.guard.lock_watcher import LockState, LockWatcher
from mcpver.lock.guard.prose import remove_prose
from mcpver.lock.guard.reviewer import Reviewer, ReviewSettings
from mcpver.lock.offer import LOCKED_SECTIONS, LockedKind
from mcpver.protocol import http_headers, replies
from mcpver.protocol.contract import KIND_BY_CALL_METHOD, SECTIONS, TOOLS
from mcpver.protocol.http_headers import Headers
from mcpver.protocol.replies import RpcReply
from mcpver.protocol.revisions import HANDSHAKE_METHODS
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.rewriter import RequestHandling, Rewriter
from mcpver.rewrite.server_lists import ListUnavailableError, MayAskServer
from mcpver.rewrite.view import NameView
from mcpver.serve.runtime.callers import list_credentials
from mcpver.support.json_value import JsonObject, as_list, as_object, as_text
from mcpver.support.phrasing import show_value

_KIND_BY_LIST_METHOD = {section.method: kind for kind, section in LOCKED_SECTIONS.items()}
_SECTION_BY_METHOD = {section.method: section for section in SECTIONS}
# A client acts on these errors, for example by choosing another revision.
_NEGOTIATION_ERRORS = (replies.UNSUPPORTED_VERSION, replies.MISSING_CAPABILITY, replies.HEADER_MISMATCH)
_ERROR_WIDTH = 500


class Guard(Rewriter):
    """Holds a server to its approvals in a lock. Whatever goes wrong, nothing unapproved passes."""

    follows_lock = True

    def __init__(
        self, lock_path: Path, key: str, settings: ReviewSettings, warn: Callable[[str], None]
    ) -> None:
        view = NameView([], f"what was approved of {key}", hides_names=True)
        super().__init__(None, view, has_info_tool=False, warn=warn)
        self._key, self._settings = key, settings
        self._watcher = LockWatcher(lock_path, key, warn)
        self._reviewers: dict[int, Reviewer] = {}
        self._lists = CallerLists(self.known, self._note_silent_change)
        self._silent_changes = 0

    def count_own_changes(self) -> int:
        return self._watcher.read().generation + self._silent_changes

    def exposes_server(self) -> bool:
        return self._watcher.read().server is not None

    def decide(
        self,
        method: str,
        params: JsonObject,
        catalogue: Catalogue,
        headers: Headers | None = None,
        *,
        is_only_client: bool = False,
    ) -> MayAskServer[RequestHandling]:
        try:
            state = self._watcher.read()
            reviewer = self._find_reviewer(state)
            if reviewer is None:
                return self._handle_without_approvals(method, params, state.problem)
            request = GuardedRequest(
                params=params,
                caller=catalogue,
                headers=headers,
                reviewer=reviewer,
                list_credentials=partial(self._list_credentials, headers),
            )
            return (yield from self._handle(method, request))
        except ListUnavailableError as error:
            return RequestHandling(answer=self._explain_missing_list(method, params, headers, error.reply))
        except Exception as error:
            return RequestHandling(answer=self._report_failure(method, error))

    def _list_credentials(self, headers: Headers | None) -> list[str]:
        return [*list_credentials(headers or {}), *self.sent_credentials]

    def _note_silent_change(self) -> None:
        self._silent_changes += 1

    def _find_reviewer(self, state: LockState) -> Reviewer | None:
        if state.server is None:
            return None
        reviewer = self._reviewers.get(state.generation)
        if reviewer is None:
            reviewer = Reviewer(self._watcher.path, state.key, state.server, self._settings, self._warn)
            self._reviewers = {state.generation: reviewer}
        return reviewer

    def _report_failure(self, method: str, error: Exception) -> RpcReply:
        # The error's own text may quote the server.
        cause = f"{method} could not be checked ({type(error).__name__}), so it is refused"
        self._warn(cause)
        return replies.make_error_reply(replies.INTERNAL_ERROR, f"mcpver: {cause}")

    def _explain_missing_list(
        self, method: str, params: JsonObject, headers: Headers | None, reply: RpcReply
    ) -> RpcReply:
        """The server's words go only to the log, because a client may hand an error to its model."""
        error = as_object(reply["error"])
        message = self._settings.mask_secrets(as_text(error.get("message")), self._list_credentials(headers))
        self._warn(f"the server gave no list: {show_value(message, _ERROR_WIDTH)}")
        code = error["code"] if isinstance(error.get("code"), int) else replies.INTERNAL_ERROR
        if method not in _KIND_BY_LIST_METHOD and code not in _NEGOTIATION_ERRORS:
            return _refuse(method, params, notices.UNCHECKED_REQUEST)
        shown: JsonObject = {"code": code, "message": notices.MISSING_LIST}
        if code in _NEGOTIATION_ERRORS:
            shown["data"] = remove_prose(as_object(error.get("data")))
        return {"error": shown}

    def _handle(self, method: str, request: GuardedRequest) -> MayAskServer[RequestHandling]:
        if method in KIND_BY_CALL_METHOD:
            return (yield from self._check_call(KIND_BY_CALL_METHOD[method], request))
        if method in _KIND_BY_LIST_METHOD:
            return RequestHandling(
                answer=(yield from self._answer_list(_KIND_BY_LIST_METHOD[method], request))
            )
        if method == "completion/complete":
            return (yield from self._check_completion(request))
        if method in HANDSHAKE_METHODS:
            return RequestHandling(edit=partial(self._edit_greeting, method, request))
        # Resources are the server's data.
        return RequestHandling()

    def _handle_without_approvals(self, method: str, params: JsonObject, problem: str) -> RequestHandling:
        """Lets only the handshake reach the server, so that the connection is there once the lock is good."""
        notice = notices.explain_missing_approvals(problem)
        if method in HANDSHAKE_METHODS:
            return RequestHandling(edit=partial(self._replace_greeting, method, notice))
        if section := _SECTION_BY_METHOD.get(method):
            shown = [notices.build_notice_tool(problem)] if section is TOOLS else []
            return RequestHandling(
                answer=replies.make_result_reply(params, {section.key: shown}, is_cacheable=True)
            )
        return RequestHandling(answer=_refuse(method, params, notice))

    def _answer_list(self, kind: LockedKind, request: GuardedRequest) -> MayAskServer[RpcReply]:
        if request.params.get("cursor") is not None:
            return replies.make_error_reply(replies.INVALID_PARAMS, "mcpver: this list has only one page")
        names = yield from self._lists.read(kind, request)
        result = {LOCKED_SECTIONS[kind].key: [guarded.shown for guarded in names.values()]}
        return replies.make_result_reply(request.params, result, is_cacheable=True)

    def _check_call(self, kind: LockedKind, request: GuardedRequest) -> MayAskServer[RequestHandling]:
        params, name_header = request.params, (request.headers or {}).get(http_headers.NAME_HEADER)
        name = params.get("name")
        if not isinstance(name, str):
            return _refuse_params("A name is missing.")
        # A gateway behind the guard may route by the header.
        if name_header is not None and not http_headers.header_matches(name_header, name):
            return RequestHandling(answer=http_headers.make_mismatch_reply(http_headers.NAME_HEADER))
        guarded = yield from self._lists.find_name(kind, name, request)
        if refusal := _find_refusal(kind, name, guarded):
            return RequestHandling(answer=replies.make_refusal_reply(kind, params, refusal))
        if guarded and guarded.kept:
            return guarded.kept.handle_call(params, request.headers)
        if guarded and guarded.changed:
            return guarded.changed.handle_call(params, request.headers)
        return RequestHandling()

    def _check_completion(self, request: GuardedRequest) -> MayAskServer[RequestHandling]:
        """Refuses, unless an approved argument of an approved prompt or template is being completed."""
        reference = as_object(request.params.get("ref"))
        kind: LockedKind = "prompt" if reference.get("type") == "ref/prompt" else "template"
        name = as_text(reference.get("name" if kind == "prompt" else "uri"))
        if kind == "template" and reference.get("type") != "ref/resource":
            return _refuse_params("This type of reference is unknown.")
        guarded = yield from self._lists.find_name(kind, name, request)
        refusal = _find_refusal(kind, name, guarded)
        if guarded and kind == "prompt" and not refusal:
            approved = [as_object(one).get("name") for one in as_list(guarded.shown.get("arguments"))]
            if as_object(request.params.get("argument")).get("name") not in approved:
                refusal = f"The prompt {name} has no such approved argument."
        if refusal:
            return _refuse_params(refusal)
        if guarded and guarded.kept:
            return guarded.kept.handle_completion(request.params)
        return RequestHandling()

    def _edit_greeting(self, method: str, request: GuardedRequest, reply: RpcReply) -> RpcReply | None:
        if "result" not in reply:
            return None
        result = as_object(reply["result"])
        try:
            guarded = self._lists.review_greeting(request, result)
        except Exception as error:
            return self._report_failure(method, error)
        greeting = guarded.shown if guarded else {}
        offered_version = as_text(read_server_info(result).get("version"))
        info = {"name": self._key} | as_object(greeting.get("serverInfo"))
        info["version"] = choose_version(offered_version, request.reviewer.server.version)
        instructions = as_text(greeting.get("instructions"))
        return {"result": build_handshake_result(method, result, info, instructions, must_list_tools=False)}

    def _replace_greeting(self, method: str, notice: str, reply: RpcReply) -> RpcReply | None:
        if "result" not in reply:
            return None
        result, info = as_object(reply["result"]), {"name": self._key, "version": ""}
        return {"result": build_handshake_result(method, result, info, notice, must_list_tools=True)}


def _find_refusal(kind: LockedKind, name: str, guarded: GuardedName | None) -> str:
    return guarded.refusal if guarded else notices.explain_unlisted_name(kind, name)


def _refuse_params(text: str) -> RequestHandling:
    return RequestHandling(answer=replies.make_error_reply(replies.INVALID_PARAMS, text))


def _refuse(method: str, params: JsonObject, text: str) -> RpcReply:
    if method == "tools/call":
        return replies.make_refusal_reply("tool", params, text)
    return replies.make_error_reply(replies.INVALID_PARAMS, text)
