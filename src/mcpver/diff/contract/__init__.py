"""Compares each part of two contracts: tools, prompts, resources and the server itself."""
