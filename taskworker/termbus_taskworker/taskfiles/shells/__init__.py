"""Puts a user's words into a shell line, so that the shell takes them as text. No I/O."""
