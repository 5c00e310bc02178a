"""termbus url"""

import click

from termbus._bus.home import Home
from termbus._bus.ssh_agents import note_own_agent
from termbus_cli.arguments import json_option
from termbus_cli.gateway_calls import address_and_token, ask_gateway, sign_in_link
from termbus_cli.printing import print_json


@click.command("url")
@click.option("--rotate", is_flag=True, help="Make a new token first. Every browser is signed out; runs go on.")
@json_option
def command(rotate: bool, as_json: bool) -> None:
    """Print the link that signs a browser in.

    Whoever has the link has a shell as you.

    \b
    Examples:
      termbus url
      termbus url --rotate
    """
    home = Home.find()
    note_own_agent(home)
    if rotate:
        ask_gateway(home, "POST", "api/token")
    if as_json:
        url, token = address_and_token(home)
        print_json({"url": url, "token": token, "link": sign_in_link(home)})
    else:
        click.echo(sign_in_link(home))
