"""Processes, jobs and named pipes on Windows. command_line.py and naming.py are pure, and load on any platform."""
