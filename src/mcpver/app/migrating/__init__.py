"""The use cases that edit the migrations in mcpver.toml: rename, convert, deprecate and retire."""
