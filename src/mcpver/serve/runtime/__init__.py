"""What the proxy and the middleware share: choosing a caller's view, and counting and recording calls."""
