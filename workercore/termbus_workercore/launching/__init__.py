"""From a RunSpec to exactly what is executed: folder, program, arguments and environment."""
