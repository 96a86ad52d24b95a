"""Works out which added tool, prompt or parameter replaces a removed one."""
