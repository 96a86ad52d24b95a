"""Classifies an edit to a description: a typo, an addition, a rewrite or a change of meaning."""
