"""Processes and descriptors on Linux and macOS."""
