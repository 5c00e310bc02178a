"""Telling when a process of a stack is ready: a module for each kind of probe, and `readiness` to run one."""
