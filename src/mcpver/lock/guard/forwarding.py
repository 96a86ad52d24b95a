"""Forwards a call that was made under another definition than the server's own."""

from mcpver.protocol import http_headers
from mcpver.protocol.http_headers import Headers
from mcpver.rewrite.calls import ResolvedCall
from mcpver.rewrite.results.conversion import ResultConversion
from mcpver.rewrite.rewriter import RequestHandling
from mcpver.support.json_value import JsonObject


def forward_call(
    call: ResolvedCall,
    params: JsonObject,
    headers: Headers | None,
    *,
    shown_input: JsonObject,
    offered_input: JsonObject,
    result_conversion: ResultConversion | None,
) -> RequestHandling:
    """Gives the handling that sends the call as it was resolved, with headers that match it."""
    handling = RequestHandling(call=call, result_conversion=result_conversion)
    if call.is_rewritten:
        handling.params = call.rewrite_params(params)
    if not headers or http_headers.NAME_HEADER not in headers:
        return handling
    handling.headers = {http_headers.NAME_HEADER: http_headers.encode_header_value(call.target)}
    if call.kind == "tool":
        given, sent = (shown_input, call.arguments), (offered_input, call.forwarded)
        if header := http_headers.first_mismatch(headers, given, sent, is_listed=True):
            return RequestHandling(answer=http_headers.make_mismatch_reply(header))
        handling.headers |= http_headers.replace_argument_headers(shown_input, *sent)
    return handling
