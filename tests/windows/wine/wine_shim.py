"""Makes pywinpty and psutil work on Wine, in memory. Only the test set-up's copies of those two load this."""

import ctypes
import threading
from ctypes import c_uint32, c_void_p

kernel = ctypes.WinDLL("kernel32", use_last_error=True)
kernel.CreateFileW.restype = kernel.GetStdHandle.restype = kernel.OpenProcess.restype = c_void_p
kernel.SetStdHandle.argtypes = [c_uint32, c_void_p]
kernel.CreateProcessW.argtypes = [c_void_p] * 4 + [c_uint32] * 2 + [c_void_p] * 4

STANDARD_DEVICES = {-10: "Input", -11: "Output", -12: "Output"}
STARTUP_FLAGS_OFFSET, USE_STD_HANDLES = 60, 0x100
READ_AND_WRITE, SHARED, OPEN_EXISTING, PAGE_READWRITE, QUERY_LIMITED_INFORMATION = 0xC0000000, 3, 3, 4, 0x1000
PE_HEADER_POINTER, IMPORTS_POINTER, IMPORT_ENTRY_BYTES, IMPORT_SLOTS_OFFSET = 0x3C, 0x90, 20, 16

lending = threading.Lock()


@ctypes.WINFUNCTYPE(ctypes.c_int, *kernel.CreateProcessW.argtypes, use_last_error=True)
def create_process(*arguments):
    """Wine gives a pseudoconsole's child no standard handles. These unbound ones follow the child's console."""
    c_uint32.from_address(arguments[8] + STARTUP_FLAGS_OFFSET).value &= ~USE_STD_HANDLES
    with lending:
        ours = {number: kernel.GetStdHandle(number) for number in STANDARD_DEVICES}
        for number, device in STANDARD_DEVICES.items():
            path = rf"\\?\GLOBALROOT\Device\ConDrv\{device}"
            kernel.SetStdHandle(number, kernel.CreateFileW(path, READ_AND_WRITE, SHARED, None, OPEN_EXISTING, 0, None))
        created, error = kernel.CreateProcessW(*arguments), ctypes.get_last_error()
        for number, handle in ours.items():
            kernel.CloseHandle(c_void_p(kernel.GetStdHandle(number)))
            kernel.SetStdHandle(number, handle)
    ctypes.set_last_error(error)
    return created


def adapt_pywinpty():
    """Microsoft's console host, which pywinpty bundles, does not run on Wine. Wine's own takes its place."""
    from winpty import _winpty

    replacements = {
        b"CreateProcessW": create_process,
        b"ConptyCreatePseudoConsole": kernel.CreatePseudoConsole,
        b"ConptyClosePseudoConsole": kernel.ClosePseudoConsole,
        b"ConptyResizePseudoConsole": kernel.ResizePseudoConsole,
        # Any harmless function will do, since the result is ignored.
        b"ConptyShowHidePseudoConsole": kernel.GetCurrentProcessId,
    }
    for name, slot in imports(ctypes.WinDLL(_winpty.__file__)._handle):
        if function := replacements.pop(name, None):
            kernel.VirtualProtect(c_void_p(slot), ctypes.c_size_t(8), PAGE_READWRITE, ctypes.byref(c_uint32()))
            c_void_p.from_address(slot).value = ctypes.cast(function, c_void_p).value
    if replacements:
        raise ImportError(f"wine_shim does not fit this pywinpty, which does not import {sorted(replacements)}")


def imports(base):
    """The name of each function that a loaded DLL imports, and the address at which it keeps the pointer."""

    def word(offset):
        return c_uint32.from_address(base + offset).value

    entry = word(word(PE_HEADER_POINTER) + IMPORTS_POINTER)
    while names := word(entry):
        slots = word(entry + IMPORT_SLOTS_OFFSET)
        while name := ctypes.c_int64.from_address(base + names).value:
            # A negative one is an ordinal. A name follows a hint of two bytes.
            if name > 0:
                yield ctypes.string_at(base + name + 2), base + slots
            names, slots = names + 8, slots + 8
        entry += IMPORT_ENTRY_BYTES


def adapt_psutil():
    """Wine lacks the query behind `exe()` and `name()`."""
    import psutil

    @psutil._common.memoize_when_activated
    def exe(process):
        handle = c_void_p(kernel.OpenProcess(QUERY_LIMITED_INFORMATION, False, process.pid))
        path, size = ctypes.create_unicode_buffer(1024), c_uint32(1024)
        found = kernel.QueryFullProcessImageNameW(handle, 0, path, ctypes.byref(size))
        kernel.CloseHandle(handle)
        if not found:
            raise psutil.NoSuchProcess(process.pid)
        return path.value

    psutil._psplatform.Process.exe = exe
