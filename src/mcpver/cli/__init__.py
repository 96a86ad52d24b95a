"""The command line. Each command parses its arguments, calls one use case in `app`, and prints."""
