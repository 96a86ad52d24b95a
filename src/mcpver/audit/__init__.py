"""Finds and repairs the permission rules that a rename leaves behind."""
