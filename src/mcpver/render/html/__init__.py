"""The HTML report, and the frame that it shares with the page of the history."""
