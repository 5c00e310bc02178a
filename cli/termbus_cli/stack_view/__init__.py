"""A stack on the command line: its status, its merged output, and `stack up` in the foreground."""
