import pytest

from termbus_contracts import wire
from termbus_contracts.errors import TermbusError
from termbus_contracts.runs import RunSpec


@pytest.mark.parametrize("text", ["plain", "naïve", "\udcff"])
def test_text_crosses_unchanged_whether_or_not_it_is_utf_8(text):
    spec = RunSpec(argv=[text], env={text: text})
    assert wire.unpack(wire.pack(spec), RunSpec) == spec
    assert wire.result_of(wire.unpack(wire.pack_result(spec, 1), wire.Reply), RunSpec) == spec
    with pytest.raises(TermbusError) as raised:
        wire.result_of(wire.unpack(wire.pack_error(TermbusError("INVALID", text), 1), wire.Reply), RunSpec)
    assert raised.value.message == TermbusError("INVALID", text).message


@pytest.mark.parametrize(
    "frame", [b"", b"\xc1", b"\x81\xa2ok", wire.pack({"ok": "\udcff"}), wire.pack({"ok": True}) * 2]
)
def test_a_damaged_frame_is_a_value_error(frame):
    with pytest.raises(ValueError):  # noqa: PT011
        wire.unpack(frame, wire.Reply)
