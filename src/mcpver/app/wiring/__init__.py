"""Works out the lines that put the shim or the middleware into a project's own server."""
