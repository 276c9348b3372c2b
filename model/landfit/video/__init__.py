"""Videos: reading their frames by number, and writing one."""
