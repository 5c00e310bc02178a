"""Starting termbus on behalf of a verb that should work whether or not it is running."""

from termbus._bus.home import Home
from termbus_cli.printing import print_notice
from termbus_runtime.service_info import find_services


def start_if_needed() -> None:
    """In the background, and with no browser. Services that someone runs without a supervisor are left as they are."""
    home = Home.find()
    if find_services(home):
        return
    # This import would add a third to the verb's start.
    from termbus_supervisor import control

    if not control.find_supervisor(home):
        control.start_in_background(home, None)
        control.await_services(home)
        print_notice("started in the background. `termbus up` opens its page, and `termbus down` stops it")
