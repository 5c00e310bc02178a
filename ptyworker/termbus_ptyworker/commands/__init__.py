"""The commands of a terminal: telling them apart in its output, keeping them, and running one for a client."""
