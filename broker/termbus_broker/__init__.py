"""The broker: routes requests, forwards events, and keeps the catalog and the queue."""
