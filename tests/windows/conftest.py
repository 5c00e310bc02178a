"""These tests run on Windows only. `scripts/test-windows` runs them under Wine."""

import ctypes
import os
import sys

import pytest

if sys.platform != "win32":
    collect_ignore_glob = ["*"]
else:
    pytest.register_assert_rewrite("tests.support")

    from tests.windows.windows_stack import WindowsStack

    def pytest_configure(config):
        config.addinivalue_line("markers", "not_on_wine(reason): Wine lacks what this test needs")
        config.addinivalue_line("markers", "asks_uac: on real Windows, someone has to answer a UAC prompt")

    def pytest_runtest_setup(item):
        on_wine = hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
        if on_wine and (mark := item.get_closest_marker("not_on_wine")):
            pytest.skip(f"{item.name}: {mark.args[0]}")
        if not on_wine and item.get_closest_marker("asks_uac") and "TERMBUS_TEST_UAC" not in os.environ:
            pytest.skip(f"{item.name}: set TERMBUS_TEST_UAC, and answer the prompt")

    @pytest.fixture(scope="session")
    def stack(tmp_path_factory):
        """One termbus for all tests, since starting one takes many seconds. Its paths have a space and an accent."""
        stack = WindowsStack(tmp_path_factory.mktemp("é b"))
        try:
            yield stack.up()
        finally:
            stack.close()
