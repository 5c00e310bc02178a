"""The termbus command, a file per verb."""
