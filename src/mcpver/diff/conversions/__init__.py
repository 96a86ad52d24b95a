"""Works out which conversions would keep the old calls of a changed tool working."""
