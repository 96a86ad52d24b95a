"""One module for each kind of transcript. Each has a `Reader`, and the first that takes a value keeps it."""

from mcpver.replay.formats import claude_code, jsonrpc, openai, plain
from mcpver.replay.formats.reader import Reader

READERS: tuple[type[Reader], ...] = (
    jsonrpc.JsonRpcReader,
    openai.OpenAiReader,
    plain.PlainReader,
    claude_code.ClaudeCodeReader,
)
