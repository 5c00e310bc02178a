"""Which steps of a task can run at the same time. No I/O."""

from collections.abc import Sequence

from termbus_contracts.runs import Run


def stages(steps: Sequence[Run]) -> list[list[Run]]:
    """Split steps that are in order wherever all that follow must wait for all before."""
    earlier: dict[str, set[str]] = {}
    for step in steps:
        needs = [id for id in step.after if id in earlier]
        earlier[step.id] = set(needs).union(*(earlier[id] for id in needs))
    found: list[list[Run]] = []
    for index, step in enumerate(steps):
        before = {run.id for run in steps[:index]}
        if not found or all(before <= earlier[later.id] for later in steps[index:]):
            found.append([])
        found[-1].append(step)
    return found
