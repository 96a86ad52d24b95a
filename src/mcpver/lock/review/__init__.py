"""Compares what a server offers with what was approved. The guard, `status` and `accept` share this one judgement."""
