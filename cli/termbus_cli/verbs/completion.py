"""termbus completion"""

import click
from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete

from termbus_cli.printing import print_line

_SHELLS: dict[str, type[ShellComplete]] = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes verbs, flags, runs and tasks.

    \b
    Examples:
      eval "$(termbus completion bash)"    in ~/.bashrc
      eval "$(termbus completion zsh)"     in ~/.zshrc, after compinit
      termbus completion fish > ~/.config/fish/completions/termbus.fish
    """
    print_line(_SHELLS[shell](context.find_root().command, {}, "termbus", "_TERMBUS_COMPLETE").source())
