"""A saved task in the foreground: its steps' output comes here, and keys and signals go to them."""
