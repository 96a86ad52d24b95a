"""The use cases around the release gate: init, check, approve and release."""
