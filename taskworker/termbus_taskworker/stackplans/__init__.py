"""From a folder's files to the plan of its stack, which the broker carries out."""
