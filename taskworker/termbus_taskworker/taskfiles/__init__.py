"""The tasks that a folder's files define. Reading a file never runs anything."""
