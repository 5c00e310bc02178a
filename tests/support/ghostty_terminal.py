"""libghostty as the user's terminal. It has kitty's keyboard protocol and modifyOtherKeys, and encodes keys itself."""

from pyghostty import Terminal, ffi, lib

SHIFT, CTRL, ALT, CAPS_LOCK, NUM_LOCK = 1, 2, 4, 16, 32
_KEY_NAMES = {"]": "BRACKET_RIGHT", "\\": "BACKSLASH", "-": "MINUS", "6": "DIGIT_6", "9": "DIGIT_9"}


class GhosttyTerminal(Terminal):
    @property
    def flags(self):
        return self.get("kitty_keyboard_flags", "uint8_t")

    @property
    def modifies_other_keys(self):
        return not self.flags and self.key("a", ALT).startswith(b"\x1b[27;")

    def pop_stack(self):
        """Empties the stack of flags of the buffer that is shown, and gives its entries from the top."""
        found = []
        for _ in range(8):
            found.append(self.flags)
            self.feed(b"\x1b[<u")
        while found and not found[-1]:
            found.pop()
        return found

    def key(self, place, mods=0, action="PRESS", *, unshifted=None, text=None):
        """What it sends for the key that is at this place on a US keyboard."""
        encoder, event = ffi.new("GhosttyKeyEncoder*"), ffi.new("GhosttyKeyEvent*")
        lib.ghostty_key_encoder_new(ffi.NULL, encoder)
        lib.ghostty_key_event_new(ffi.NULL, event)
        lib.ghostty_key_encoder_setopt_from_terminal(encoder[0], self._t[0])
        lib.ghostty_key_event_set_action(event[0], getattr(lib, f"GHOSTTY_KEY_ACTION_{action}"))
        lib.ghostty_key_event_set_key(event[0], getattr(lib, f"GHOSTTY_KEY_{_KEY_NAMES.get(place, place.upper())}"))
        lib.ghostty_key_event_set_mods(event[0], mods)
        lib.ghostty_key_event_set_unshifted_codepoint(event[0], ord(unshifted or place))
        typed = ffi.new("char[]", (text or unshifted or place).encode())
        lib.ghostty_key_event_set_utf8(event[0], typed, len(typed) - 1)
        sent, size = ffi.new("char[]", 64), ffi.new("size_t*")
        assert lib.ghostty_key_encoder_encode(encoder[0], event[0], sent, len(sent), size) == 0
        lib.ghostty_key_event_free(event[0])
        lib.ghostty_key_encoder_free(encoder[0])
        return ffi.buffer(sent, size[0])[:]
