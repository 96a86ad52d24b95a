"""The one exception that mcpver raises on purpose."""


class McpverError(Exception):
    """Could not check. `message` is one line with the cause and the remedy.

    `log` is the end of what the program at fault wrote to stderr.
    """

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.log = log

    def __str__(self) -> str:
        return f"{self.message}\n{self.log}" if self.log else self.message
