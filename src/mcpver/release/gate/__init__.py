"""May this be released, and as what? Pure."""
