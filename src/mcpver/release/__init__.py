"""Releasing a server: the gate, the stored releases, their history, the manifest and webhooks."""
