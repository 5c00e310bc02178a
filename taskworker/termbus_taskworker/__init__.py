"""The worker that owns piped tasks, and reads a workspace's task files."""
