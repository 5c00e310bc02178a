"""The operations behind Client and AsyncClient, written once for both. Private.

Each operation is a coroutine that does all of its I/O through a Backend. The asyncio backend suspends the coroutine
while it waits. The blocking backend blocks instead, so the coroutine runs to its end in one step, with no event loop.

`termbus ls` and `termbus run` import all of this and have to start quickly, so slow imports (logging, subprocess) are
made where needed. For the same reason, what only some operations use is named through its package, as in
`termbus.Result`, which imports it on first use.
"""
