"""The relay on Linux and macOS."""
