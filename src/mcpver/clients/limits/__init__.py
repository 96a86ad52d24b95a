"""What each provider's clients and model APIs accept in a tool list, as of December 2026.

docs/reference/lint.md lists the limits. They are apart from `clients.known` because a provider's limits
cover several clients, and because `lint` must not load the code that reads clients' files.
"""

from mcpver.clients.limits import anthropic, cursor, gemini, mcp, openai, vscode

LIMIT_PROFILES = {
    "mcp": mcp.LIMITS,
    "anthropic": anthropic.LIMITS,
    "openai": openai.LIMITS,
    "gemini": gemini.LIMITS,
    "vscode": vscode.LIMITS,
    "cursor": cursor.LIMITS,
    "anthropic-strict": anthropic.STRICT_LIMITS,
    "openai-strict": openai.STRICT_LIMITS,
    "gemini-parameters": gemini.PARAMETER_LIMITS,
}
# The others are modes that a caller opts into, and that most real servers do not fit.
DEFAULT_CLIENTS = ("mcp", "anthropic", "openai", "gemini", "vscode", "cursor")
