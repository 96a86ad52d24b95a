"""Renderers that every command shares. Pure."""
