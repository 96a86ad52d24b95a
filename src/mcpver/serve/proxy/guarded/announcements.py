"""Tells a client that its lists have changed when the server does not know it, as after an acceptance."""

import time
from collections.abc import Collection

from mcpver.protocol.json_rpc import Frame, RequestId
from mcpver.protocol.replies import METHOD_NOT_FOUND, error_code_of
from mcpver.rewrite.rewriter import Rewriter
from mcpver.support.json_value import JsonObject, as_object, encode_json

# How often an idle connection looks for a change.
CHECK_SECONDS = 0.5
# How long a server may take to open a stream or a subscription, before a change is announced without it.
OPENING_SECONDS = 2
LIST_CAPABILITIES = ("tools", "prompts", "resources")
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"


class Announcer:
    """Gives one listener its `list_changed` notifications, once for each change."""

    def __init__(
        self, rewriter: Rewriter, lists: Collection[str], announced: int, params: JsonObject | None = None
    ) -> None:
        """`announced` is the count of changes that the listener knows of."""
        self._rewriter, self.announced = rewriter, announced
        self._notifications = [
            _encode_notification(f"notifications/{name}/list_changed", params)
            for name in LIST_CAPABILITIES
            if name in lists
        ]

    def take_due(self) -> list[bytes]:
        """Gives the notifications to send now, if there are any."""
        changes = self._rewriter.count_own_changes()
        if changes == self.announced:
            return []
        self.announced = changes
        return self._notifications


class Subscription:
    """A modern client's `subscriptions/listen`. The guard serves its list changes, even if the server does not."""

    def __init__(self, rewriter: Rewriter, key: RequestId, params: JsonObject) -> None:
        wanted = as_object(params.get("notifications"))
        lists = [name for name in LIST_CAPABILITIES if wanted.get(f"{name}ListChanged") is True]
        self._own_filter = {f"{name}ListChanged": True for name in lists}
        self._tag: JsonObject = {"_meta": {_SUBSCRIPTION_ID: key}}
        self._announcer = Announcer(rewriter, lists, rewriter.count_own_changes(), self._tag)
        self._server_filter: JsonObject = {}
        self._is_acknowledged = False
        self._opening_deadline = time.monotonic() + OPENING_SECONDS
        # Whether the server has left the subscription, and the guard keeps it open.
        self.is_taken_over = False

    def acknowledge(self, server_filter: JsonObject) -> list[bytes]:
        """Gives the one acknowledgement, which adds the guard's notifications to those that the server sends."""
        if self._is_acknowledged:
            return []
        self._is_acknowledged, self._server_filter = True, server_filter
        params = self._tag | {"notifications": server_filter | self._own_filter}
        return [_encode_notification(ACKNOWLEDGED, params)]

    def take_over(self, reply: Frame) -> bool:
        """Keeps the subscription open if the server's `reply` ends it for having nothing to send."""
        if self._own_filter and not any(self._server_filter.values()):
            body = reply.body()
            self.is_taken_over |= "result" in body or error_code_of(body) == METHOD_NOT_FOUND
        return self.is_taken_over

    def take_due(self) -> list[bytes]:
        """Gives the notifications to send now. If the server has stalled, the guard's acknowledgement leads them."""
        if not self._is_acknowledged and time.monotonic() < self._opening_deadline:
            return []
        due = self._announcer.take_due()
        return self.acknowledge({}) + due if due else []


def read_subscription_id(params: JsonObject) -> object:
    """Gives the id of the subscription that a notification belongs to."""
    return as_object(params.get("_meta")).get(_SUBSCRIPTION_ID)


def _encode_notification(method: str, params: JsonObject | None) -> bytes:
    message: JsonObject = {"jsonrpc": "2.0", "method": method}
    if params:
        message["params"] = params
    return encode_json(message, sort=False)
