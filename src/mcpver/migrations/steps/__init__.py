"""The closed set of steps that a plan is made of. Each converts a value, converts a schema, and describes itself."""
