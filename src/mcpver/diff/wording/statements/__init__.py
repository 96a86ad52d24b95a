"""Each module reads one kind of statement from two versions of a text, and says how they differ."""
