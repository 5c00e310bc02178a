"""termbus gateway"""

import click


@click.command("gateway")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Listen here; 0 picks a free port.")
@click.pass_context
def command(ctx: click.Context, port: int | None) -> None:
    """Run the gateway, which serves the page and the HTTP API.

    \b
    Example:
      termbus gateway --port 8080
    """
    from termbus_gateway.server import run_gateway

    ctx.exit(run_gateway(port))
