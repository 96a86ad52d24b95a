"""OAuth, by the official SDK: client credentials for machines, a browser for people."""

import sys
from collections.abc import Mapping

import httpx2

from mcpver.support.errors import McpverError

_CREDENTIALS = ("MCPVER_OAUTH_CLIENT_ID", "MCPVER_OAUTH_CLIENT_SECRET", "MCPVER_OAUTH_ISSUER")


def oauth_for(url: str, environment: Mapping[str, str]) -> httpx2.Auth:
    """Gives the sign-in for a server: by client credentials if they are set, and otherwise in a browser."""
    try:
        from mcp.client import oauth
        from platformdirs import user_state_path
    except ImportError:
        raise McpverError("--oauth needs an extra: pip install 'mcpver[oauth]'") from None

    client_id, client_secret, issuer = (environment.get(name) for name in _CREDENTIALS)
    if client_id and client_secret and issuer:
        scopes = environment.get("MCPVER_OAUTH_SCOPES", "").split()
        try:
            return oauth.ClientCredentialsAuth(
                url, issuer=issuer, client_id=client_id, client_secret=client_secret, scopes=scopes
            )
        except ValueError as error:
            raise McpverError(f"the OAuth settings are not valid: {error}") from None
    if client_id or client_secret or issuer:
        missing = [name for name in _CREDENTIALS if not environment.get(name)]
        raise McpverError(f"OAuth client credentials are incomplete: set {' and '.join(missing)}")

    async def refuse_to_prompt(_url: str) -> None:
        raise McpverError(
            f"signing in needs a terminal; sign in once from one, or set {', '.join(_CREDENTIALS)}"
        )

    can_prompt = sys.stdin.isatty() or "BROWSER" in environment
    store = oauth.FileOAuthStore(user_state_path("mcpver"), encryption_key=None)
    return oauth.BrowserAuth(
        "mcpver", store=store, open_url=None if can_prompt else refuse_to_prompt
    ).for_server(url)
