"""Works out what a plan does to the calls of an old release: by converting schemas, and by running samples."""
