"""Builds manifests. `builder` makes every manifest, and `variants` chooses what goes into one."""
