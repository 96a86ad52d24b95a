"""What the proxies do in addition for a guard, which trusts no message of the server's."""
