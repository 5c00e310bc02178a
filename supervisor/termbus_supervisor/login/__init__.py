"""Having the system start termbus when the user logs in."""
