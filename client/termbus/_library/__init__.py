"""What Client and AsyncClient do, written once.

Each operation is a coroutine that does all of its waiting through a Port. The asyncio port suspends it. The blocking
port blocks instead, so there the coroutine runs to its end in one step, with no event loop.
"""
