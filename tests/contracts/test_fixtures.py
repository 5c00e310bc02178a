"""contracts/fixtures holds each message as JSON and as msgpack. The page's tests read the same files."""

import base64
import json
import subprocess
import sys
from pathlib import Path
from typing import get_args

import jsonschema
import msgspec
import pytest

from termbus_contracts import wire
from termbus_contracts.page import GatewayMessage, PageMessage

ROOT = Path(__file__).parents[2]
DIRECTIONS = pytest.mark.parametrize(("direction", "shape"), [("from", PageMessage), ("to", GatewayMessage)])


def fixtures(direction):
    return json.loads((ROOT / f"contracts/fixtures/{direction}-page.json").read_text())


@DIRECTIONS
def test_each_fixture_is_the_same_message_in_json_and_in_msgpack(direction, shape):
    for fixture in fixtures(direction):
        message = msgspec.convert(fixture["message"], shape)
        assert wire.unpack(base64.b64decode(fixture["msgpack"]), shape) == message
        assert wire.unpack(wire.pack(message), shape) == message


@DIRECTIONS
def test_every_message_has_a_fixture(direction, shape):
    tags = {member.__struct_config__.tag for member in get_args(shape)}
    assert {fixture["message"]["type"] for fixture in fixtures(direction)} == tags


@pytest.mark.parametrize("direction", ["from", "to"])
def test_the_schema_accepts_the_fixtures_and_refuses_an_unknown_message(direction):
    schema = json.loads((ROOT / "contracts/schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema["page"][direction] | {"$defs": schema["$defs"]})
    for fixture in fixtures(direction):
        validator.validate(fixture["message"])
    assert not validator.is_valid({"type": "nonsense"})


def test_the_generated_files_match_the_structs():
    done = subprocess.run([sys.executable, ROOT / "scripts/generate-contracts", "--check"], capture_output=True)
    assert done.returncode == 0, done.stderr
