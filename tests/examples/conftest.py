from tests.support.shared_stack import shared_stack, stack  # noqa: F401
