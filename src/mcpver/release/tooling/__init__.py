"""What a repository's release tools say of the coming version."""
