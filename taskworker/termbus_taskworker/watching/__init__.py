"""Watching a stack's files: which of them count, what they were like, and when a burst of changes is over."""
