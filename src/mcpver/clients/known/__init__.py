"""One module for each client. Every `Client` that they define is audited, with no list to add it to."""

from mcpver.clients.client import Client
from mcpver.support.package_members import members_of

_BY_ID = {member.id: member for member in members_of(__name__, __path__) if isinstance(member, Client)}
CLIENTS = tuple(_BY_ID.values())
