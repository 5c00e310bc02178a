"""The worker that owns PTYs and their screens."""
