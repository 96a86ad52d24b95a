"""Reads one of the server's lists, with all of its pages, in a caller's name."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias, TypeVar

from mcpver.protocol import replies
from mcpver.protocol.contract import Section
from mcpver.protocol.paging import EndlessListError, Pager
from mcpver.protocol.replies import RpcReply
from mcpver.rewrite.known_schemas import KnownSchemas
from mcpver.support.json_value import Json, JsonObject, as_list, as_object

T = TypeVar("T")
# A computation that may need to ask the server something, without doing I/O itself. It yields a method with
# its params. The proxy or middleware sends that request in the caller's name, and sends back the reply.
MayAskServer: TypeAlias = Generator[tuple[str, JsonObject], RpcReply, T]

_MAX_PAGES = 1_000


class ListUnavailableError(Exception):
    """The server did not give its list. `reply` is the error for the caller."""

    def __init__(self, reply: RpcReply) -> None:
        self.reply = reply


class ServerList(NamedTuple):
    """A whole list, and the result that its last page came in."""

    definitions: list[Json]
    last_result: JsonObject


def read_server_list(section: Section, params: JsonObject, known: KnownSchemas) -> MayAskServer[ServerList]:
    """Reads the list that the server gives to the caller who sent `params`, and notes its schemas in `known`."""
    base = build_list_params(params)
    definitions: list[Json] = []
    pager = Pager(section.method, _MAX_PAGES)
    page_params: JsonObject = {}
    while True:
        reply = yield section.method, base | page_params
        result = as_object(reply.get("result"))
        if "error" in reply and replies.error_code_of(reply) != replies.METHOD_NOT_FOUND:
            raise ListUnavailableError(reply)
        page = as_list(result.get(section.key))
        known.note(section.kind, page)
        definitions += page
        try:
            next_page = pager.find_next_page(result)
        except EndlessListError:
            message = f"The server's {section.method} never ends."
            raise ListUnavailableError(replies.make_error_reply(replies.INTERNAL_ERROR, message)) from None
        if next_page is None:
            return ServerList(definitions, result)
        page_params = next_page


def build_list_params(params: JsonObject) -> JsonObject:
    """Builds the params of a request of our own, with the revision and identity found in `params`."""
    meta = {key: value for key, value in as_object(params.get("_meta")).items() if key != "progressToken"}
    return {"_meta": meta} if meta else {}
