"""One module for each client's rules. To add a client, write its module and list it here."""

from mcpver.audit.clients import (
    anthropic_api,
    claude_code,
    claude_desktop,
    cline,
    codex,
    copilot,
    cursor,
    gemini,
    goose,
    kiro,
    openai,
    opencode,
    vscode,
    windsurf,
    zed,
)

CLIENTS = (
    claude_code.CLIENT,
    claude_desktop.CLIENT,
    cursor.CLIENT,
    vscode.CLIENT,
    copilot.CLIENT,
    openai.CLIENT,
    anthropic_api.CLIENT,
    codex.CLIENT,
    gemini.CLIENT,
    cline.CLINE,
    cline.ROO,
    kiro.CLIENT,
    windsurf.CLIENT,
    zed.CLIENT,
    opencode.CLIENT,
    goose.CLIENT,
)
