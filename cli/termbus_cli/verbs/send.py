"""termbus send"""

import os
import sys

import click

from termbus import Client
from termbus_cli.arguments import Duration, find_handle, live_run
from termbus_cli.printing import print_json

_READ_BYTES = 1 << 20


@click.command("send")
@click.argument("id", shell_complete=live_run)
@click.argument("text", required=False)
@click.option("-k", "--key", "keys", multiple=True, help="Then press this key: up, tab, escape, f5, ctrl+c, alt+b, ...")
@click.option("-e", "--enter", is_flag=True, help="Then press Enter.")
@click.option("--paste", is_flag=True, help="Send the text as a paste, so that its line ends do not submit it.")
@click.option("--stdin", "from_stdin", is_flag=True, help="Send this command's stdin. The default with nothing else.")
@click.option("--eof", "--close", is_flag=True, help="Then give it end-of-file: close its stdin, or press Ctrl+D.")
@click.option("--timeout", type=Duration(), help="Give up if it does not read for this long.")
@click.option("--json", "as_json", is_flag=True, help="Print where its output stood, for `expect --since`.")
def command(
    id: str,
    text: str | None,
    keys: tuple[str, ...],
    enter: bool,
    paste: bool,
    from_stdin: bool,
    eof: bool,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Type into a run.

    TEXT is sent as it is. Put -- before text that starts with a dash.

    \b
    Examples:
      termbus send db 'select 1;' --enter
      termbus send editor --key escape --key ctrl+w
      termbus send agent --paste --stdin --enter < prompt.md
      termbus send sorter --stdin --eof < words.txt
    """
    if from_stdin and text is not None:
        raise click.UsageError("Give either TEXT or --stdin.")
    from_stdin = from_stdin or (text is None and not (keys or enter or eof))
    handle = find_handle(Client(), id)
    offsets = []
    if from_stdin and paste:
        text, from_stdin = os.fsdecode(sys.stdin.buffer.read()), False
    while from_stdin and (data := sys.stdin.buffer.read1(_READ_BYTES)):  # type: ignore[attr-defined, union-attr, unused-ignore]
        offsets.append(handle.write(data, timeout=timeout))
    # Even an empty write tells the offset, and fails if the run takes no input.
    if text or keys or enter or (not offsets and (as_json or not eof)):
        offsets.append(handle.write(os.fsencode(text or ""), keys=keys, enter=enter, timeout=timeout, paste=paste))
    if eof:
        handle.write_eof()
    if as_json:
        print_json({"offset": offsets[0]})
