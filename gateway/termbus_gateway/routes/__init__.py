"""The handlers of the routes that answer once. app.py has the table."""
