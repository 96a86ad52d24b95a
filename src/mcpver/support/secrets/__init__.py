"""The one detector of credentials, and their redaction."""
