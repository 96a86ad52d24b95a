"""The use cases that edit the migrations in mcpver.toml: rename, deprecate and retire."""
