"""What a project keeps on disk: its releases, its sign-offs and the version that it declares."""
