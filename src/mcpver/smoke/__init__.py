"""Tests which tool a model picks for a prompt."""
