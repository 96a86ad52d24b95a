"""Changes of meaning behind an unchanged shape. Each observer must tell them from data that has moved on."""
