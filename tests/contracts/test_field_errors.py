import pytest

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import RunSpec


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": ""}, "`name` must not be empty"),
        ({"name": "x" * 201}, "`name` must have at most 200 characters"),
        ({"argv": "ls"}, "`argv` must be a list, not text"),
        ({"argv": ["a\0"]}, "`argv[0]` must be text without NUL characters"),
        ({"timeout": "10s"}, "`timeout` must be a number, not text"),
        ({"timeout": -1}, "`timeout` must be at least 0"),
        ({"stop_signals": ["SIGINT"] * 9}, "`stop_signals` must have at most 8 items"),
        ({"stdin": "a - at b"}, "`stdin` must be one of its known values, not 'a - at b'"),
        ({"env": {"a=b": ""}}, "a key of `env` must be a variable's name, without `=` or NUL"),
        ({"colour": 1}, "Object contains unknown field `colour`"),
    ],
)
def test_a_wrong_field_is_named_with_its_rule(fields, message):
    with pytest.raises(TermbusError) as refusal:
        wire.validate(fields, RunSpec, "run")
    assert refusal.value.message == f"run: {message}"
