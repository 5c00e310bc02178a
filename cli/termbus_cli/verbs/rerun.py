"""termbus rerun"""

import click

from termbus import Client
from termbus_cli.arguments import any_run, env_option, find_run, input_option, json_option
from termbus_cli.background_run import print_started


@click.command("rerun")
@click.argument("target", metavar="RUN", shell_complete=any_run)
@click.option("--after", multiple=True, metavar="RUN", shell_complete=any_run, help="Start once this has succeeded.")
@env_option
@input_option
@json_option
def command(target: str, after: tuple[str, ...], env: dict[str, str], inputs: dict[str, str], as_json: bool) -> None:
    """Start a run's command again, and print the new id.

    A saved task is planned afresh from its files, with its steps and the same arguments.

    Secrets in a run's environment are erased when it ends. Each is taken from -e, or else from this shell.

    \b
    Examples:
      termbus rerun build
      termbus logs -f $(termbus rerun deploy -e STAGE=test)
    """
    client = Client()
    run = find_run(client, target)
    print_started(
        client,
        client.rerun(run.id, env=env, inputs=inputs, after=[find_run(client, it).id for it in after]).run,
        as_json,
    )
