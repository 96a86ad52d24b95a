"""What the writers of unified diffs share."""


def format_line_range(start: int, end: int) -> str:
    """Write the slice `start:end` of a file's lines as the header of a hunk does."""
    # A unified diff counts lines from 1, but names an empty range by the line before it.
    first_line = start + 1 if end > start else start
    return f"{first_line},{end - start}"
