"""What the library, the command line and the services share. Private: it changes without notice."""
