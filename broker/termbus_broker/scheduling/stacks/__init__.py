"""Stacks: the rules for one process and for a whole stack, and the controller that carries them out."""
