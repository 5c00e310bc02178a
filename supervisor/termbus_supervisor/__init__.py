"""The supervisor: starts, watches and restarts the services, and holds the workers' descriptors."""
