"""Every message, state, limit and setting of termbus, typed once. Nothing here does I/O."""
