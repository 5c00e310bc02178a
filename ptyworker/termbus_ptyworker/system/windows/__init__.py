"""Pseudoconsoles on Windows. settling.py is pure, and loads on any platform."""
