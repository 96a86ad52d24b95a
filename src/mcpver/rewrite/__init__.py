"""Messages to messages, by a manifest. Pure."""
