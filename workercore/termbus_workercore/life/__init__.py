"""One live run, from its start to its last process and its final report."""
