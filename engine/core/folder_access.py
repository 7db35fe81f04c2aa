"""Who may open a folder or a file. On Windows `chmod` does not say, and only newer Pythons heed the mode of `mkdir`."""

import ctypes
import sys
from pathlib import Path

if sys.platform == "win32":
    from ctypes import wintypes

    THIS_PROCESS_TOKEN, TOKEN_USER, SDDL_REVISION = wintypes.HANDLE(-4), 1, 1
    OWNER = "S-1-3-4"
    ACCESS_LIST_THAT_INHERITS_NOTHING = wintypes.DWORD(0x80000004)
    _security, _kernel = ctypes.WinDLL("advapi32", use_last_error=True), ctypes.WinDLL("kernel32")

    def _call(function: str, *arguments: object) -> None:
        if not getattr(_security, function)(*arguments):
            raise ctypes.WinError(ctypes.get_last_error())

    def _this_user() -> str:
        record, size, text = (ctypes.c_void_p * 32)(), wintypes.DWORD(), wintypes.LPWSTR()
        _call("GetTokenInformation", THIS_PROCESS_TOKEN, TOKEN_USER, record, ctypes.sizeof(record), ctypes.byref(size))
        _call("ConvertSidToStringSidW", ctypes.c_void_p(record[0]), ctypes.byref(text))
        user = str(text.value)
        _kernel.LocalFree(text)
        return user

    def close_to_others(path: Path) -> None:
        """It and what is put in it are for this user, the system and administrators, as the user's profile is."""
        # She is named, as its owner may be the administrator who made it for her. So is its owner, as a file server
        # outside her domain knows her by another identity.
        rules = "D:P" + "".join(f"(A;OICI;FA;;;{account})" for account in (_this_user(), OWNER, "SY", "BA"))
        descriptor = ctypes.c_void_p()
        parse = "ConvertStringSecurityDescriptorToSecurityDescriptorW"
        _call(parse, rules, SDDL_REVISION, ctypes.byref(descriptor), None)
        try:
            _call("SetFileSecurityW", str(path), ACCESS_LIST_THAT_INHERITS_NOTHING, descriptor)
        finally:
            _kernel.LocalFree(descriptor)

else:

    def close_to_others(path: Path) -> None:
        path.chmod(0o700 if path.is_dir() else 0o600)
