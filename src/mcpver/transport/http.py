"""The channel to a server at a URL."""

import json
from collections.abc import Mapping

import httpx2

from mcpver.protocol.http_headers import build_argument_headers, build_request_headers
from mcpver.protocol.json_rpc import RequestId
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, TooDeepError, as_object, as_text
from mcpver.transport.channel import HTTP_STATUS, Channel
from mcpver.transport.http_connection import HttpConnection, HttpMessage
from mcpver.transport.message_parser import MessageParser


class HttpChannel(Channel):
    """Sends and receives parsed messages over an `HttpConnection`."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        parser: MessageParser,
        *,
        over_sse: bool = False,
    ) -> None:
        super().__init__(parser)
        self._connection = HttpConnection(url, headers, auth)
        self._over_sse = over_sse
        self.credentials = self._connection.client.credentials

    def send(self, message: JsonObject) -> None:
        self._connection.client.start(self._send_or_report(message))

    def close(self, *, gently: bool = True) -> None:
        self._connection.close()

    def set_revision(self, revision: str) -> None:
        self._connection.revision = revision

    def listen(self) -> None:
        # Without a session, a server cannot tell which client a stream belongs to.
        if self._connection.session_id and not self._over_sse:
            self._connection.client.start(self._connection.listen(self._receive))

    async def _send_or_report(self, message: JsonObject) -> None:
        try:
            if self._over_sse and not self._connection.uses_sse:
                await self._connection.switch_to_sse(self._receive, on_loss=self.inbox.put)
            await self._send(message)
        except Exception as error:  # Unreported, it would look like a hang.
            self.inbox.put(self._connection.client.explain_error(error))

    async def _send(self, message: JsonObject) -> None:
        is_request = "id" in message and "method" in message
        failure = await self._connection.send(
            HttpMessage(
                data=json.dumps(message).encode(),
                method=message.get("method", ""),
                unanswered={message["id"]} if is_request else set(),
                receive=self._receive,
                modern_headers=self._build_modern_headers(message),
                holds_queue=not is_request,
            )
        )
        if failure and is_request:
            error = {"message": failure.description, **failure.error, HTTP_STATUS: failure.status}
            self.inbox.put({"id": message["id"], "error": error})

    def _build_modern_headers(self, message: JsonObject) -> dict[str, str]:
        params = as_object(message.get("params"))
        headers = build_request_headers(message.get("method", ""), params)
        if headers:
            schema = self.schemas.get(as_text(params.get("name")))
            headers |= build_argument_headers(schema, params.get("arguments"))
        return headers

    def _receive(self, data: bytes) -> list[RequestId]:
        self._count_received(len(data))
        try:
            messages = self._deliver(self._parser.parse(data))
        except TooDeepError as error:
            raise McpverError(f"the server sent {error}") from None
        except ValueError:
            return []
        replies = [message for message in messages if "method" not in message]
        return [reply["id"] for reply in replies if isinstance(reply.get("id"), RequestId)]
