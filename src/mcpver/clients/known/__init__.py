"""One module for each client's rules. Every `Client` that they define is audited."""

from mcpver.clients.client import Client
from mcpver.support.package_members import members_of

CLIENTS = tuple({it.id: it for it in members_of(__name__, __path__) if isinstance(it, Client)}.values())
