"""Reading and setting the traits of this process, as the plain values that `termbus_contracts.traits` describes.

The library reads a caller's, and a worker sets them in its child. So does the watcher of a detached run, which is why
this package imports only the standard library.
"""
