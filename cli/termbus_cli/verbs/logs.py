"""termbus logs"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import click

from termbus import Client, Gap, Handle, LineSplitter, strip_escapes
from termbus_cli.arguments import any_run, find_handle, find_run, since_option
from termbus_cli.display import Display
from termbus_cli.log_reading import Selection, read_log
from termbus_cli.printing import print_gap, print_json
from termbus_cli.signals import exit_on_signals
from termbus_cli.viewer import refuse_own_output
from termbus_contracts.events import Chunk
from termbus_contracts.runs import Run


@click.command("logs")
@click.argument("targets", metavar="RUN...", nargs=-1, required=True, shell_complete=any_run)
@click.option("-f", "--follow", is_flag=True, help="Go on until the runs end.")
@click.option("-n", "--lines", type=click.IntRange(0), metavar="N", help="Start at the last N lines of each run.")
@since_option
@click.option("-t", "--timestamps", is_flag=True, help="Put its time before each line.")
@click.option("--only", type=click.Choice(["stdout", "stderr"]), help="Print one stream, to stdout.")
@click.option("--plain", is_flag=True, help="Leave out colours and other escape sequences.")
@click.option("--records", is_flag=True, help="Print its records as JSON lines, instead of its output.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON line for each chunk, with its bytes in base64.")
def command(
    targets: tuple[str, ...],
    follow: bool,
    lines: int | None,
    since: float | None,
    timestamps: bool,
    only: str | None,
    plain: bool,
    records: bool,
    as_json: bool,
) -> None:
    """Print the output of one run, or of several merged in time.

    One run's stdout goes to stdout, and its stderr to stderr. With several runs or --timestamps, all lines go to
    stdout. Leaving with Ctrl+C does not touch the runs.

    \b
    Examples:
      termbus logs build
      termbus logs -f -n 20 server
      termbus logs api worker --timestamps --since 10m
      termbus logs build --only stderr --plain | grep error
      termbus logs flash --records
    """
    merged = len(targets) > 1 or timestamps
    if records and (merged or since is not None):
        raise click.UsageError("--records takes one run, and neither --timestamps nor --since.")
    if merged and plain and as_json:
        raise click.UsageError("With several runs or --timestamps, give either --plain or --json.")
    selection = Selection(lines, since, only)
    with Client() as client:
        if records:
            _print_records(find_handle(client, targets[0]), follow, lines)
        elif not merged:
            _print_one(client, find_handle(client, targets[0]), selection, follow=follow, plain=plain, as_json=as_json)
        else:
            # Importing asyncio would slow the start of every `logs` of one run.
            from termbus_cli.merged_output import MergedOutput

            runs = _by_name([find_run(client, target) for target in targets])
            for run in runs.values() if follow else ():
                refuse_own_output(run)
            output = MergedOutput(
                client,
                runs,
                selection,
                plain=plain,
                timestamps=timestamps,
                as_json=as_json,
                show_names=len(targets) > 1,
            )
            with exit_on_signals(), output:
                output.show_logs({name: [run] for name, run in runs.items()}, follow=follow)
                output.wait()


def _by_name(runs: Sequence[Run]) -> dict[str, Run]:
    """Each run once. Where a name could mean two of them, the id stands in for it."""
    by_id = {run.id: run for run in runs}
    uses = Counter(word for run in by_id.values() for word in {run.name, run.id})
    return {run.name if uses[run.name] == 1 else run.id: run for run in by_id.values()}


def _print_one(
    client: Client, handle: Handle, selection: Selection, *, follow: bool, plain: bool, as_json: bool
) -> None:
    run = handle.run
    if follow:
        refuse_own_output(run)
    start, end = selection.span(client, run)
    chunks = _chunks(handle.follow(start) if follow else read_log(client, run, start, end), run, selection)
    with exit_on_signals(), Display(pty=run.pty, keep_queries=True) as display:
        for chunk in _plain(chunks) if plain else chunks:
            if as_json:
                print_json(chunk, one_line=True)
            else:
                display.show(Chunk(chunk.offset, "stdout", chunk.data) if selection.only else chunk)


def _chunks(items: Iterable[object], run: Run, selection: Selection) -> Iterator[Chunk]:
    for item in items:
        if isinstance(item, Gap):
            print_gap(run, item)
        elif isinstance(item, Chunk) and selection.wants(item):
            yield item


def _plain(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Line by line, since a chunk can end inside an escape sequence."""
    splitter, offset = LineSplitter(), 0
    for chunk in chunks:
        offset = chunk.offset
        if text := b"".join(line for _, line in splitter.feed(chunk)):
            yield Chunk(offset, chunk.stream, strip_escapes(text).replace(b"\r\n", b"\n"))
    for stream, rest in splitter.flush():
        yield Chunk(offset, stream, strip_escapes(rest))


def _print_records(handle: Handle, follow: bool, last: int | None) -> None:
    run = handle.run
    since = 0 if last is None else max(run.record_count - last, 0)

    def catch_up() -> None:
        nonlocal since
        for record in handle.records(since):
            since += 1
            print_json(record, one_line=True)

    if run.started_at:
        catch_up()
    if follow:
        for _ in handle.follow(run.end_offset):
            if handle.run.record_count > since:
                catch_up()
