"""Telling whether a run on a PTY is working, waiting for a person, or idle at a prompt."""
