"""What both workers share: the life of a run, from its environment to its log and its last process."""
