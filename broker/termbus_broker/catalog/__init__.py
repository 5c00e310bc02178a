"""What the broker keeps on disk, in one SQLite file: runs, request keys, workspaces and the activity log."""
