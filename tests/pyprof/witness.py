"""Lets a program under test say what the sampler should see, by the interpreter's own account."""

import os
import sys
import threading


def tell(name):
    """Writes the file NAME: the thread's id, and then the caller's stack, the outermost first."""
    lines = []
    frame = sys._getframe(1)
    while frame:
        code = frame.f_code
        lines.append(f"{getattr(code, 'co_qualname', code.co_name)} {code.co_filename}:{frame.f_lineno}\n")
        frame = frame.f_back
    with open(name + ".part", "w", encoding="utf-8") as file:
        file.writelines([f"{threading.get_native_id()}\n", *reversed(lines)])
    os.rename(name + ".part", name)
    return 600  # To sleep for, on the caller's line.
