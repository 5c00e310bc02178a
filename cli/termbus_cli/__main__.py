"""`python -m termbus_cli` is the `termbus` command."""

from termbus_cli.main import main

main()
