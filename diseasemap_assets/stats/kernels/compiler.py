"""How every loop is compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:10]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop. It releases the GIL, so threads share diseases, and it keeps NaN and infinity meaningful."""
    # numba's cache does not notice a change to a callee in another file. It is found by this name, which does.
    function.__qualname__ = f"{function.__qualname__}_{VERSION}"
    options = {"reassoc", "contract", "nsz"}
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=options)(function))
