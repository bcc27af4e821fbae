"""The two ways in which work stops short on purpose."""

import errno
import os
import traceback
from pathlib import Path

# Libraries pass the system's words on in errors of their own. The last two are SQLite's.
NO_SPACE = (
    *(os.strerror(number) for number in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)),
    "database or disk is full",
    "disk I/O error",
)
NO_SPACE_MESSAGE = (
    "There is no space left to write in: the disk is full, or a quota or a limit on file size was reached. "
    "Earlier results are untouched. Free some space, and run the command again."
)


class StudyError(Exception):
    """A mistake that the user can mend. The message names the file, the place and the mend, and no participant."""


class Skipped(Exception):
    """A stage has too little to work on. The message says why, and the other results stand."""


def is_out_of_space(error_text: str) -> bool:
    return any(words in error_text for words in NO_SPACE)


def safe_message(error: BaseException) -> str:
    """What may be shown or logged of an error. Other libraries' messages can quote participants' values."""
    if isinstance(error, StudyError):
        return str(error)
    if is_out_of_space(str(error)):
        return NO_SPACE_MESSAGE
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'A file'} could not be read or written: {error.strerror}."
    if isinstance(error, MemoryError):
        return "The machine ran out of memory."
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return (
        f"Unexpected {type(error).__name__} at {trail}. Its text is withheld because it could quote participants' "
        "data; set DISEASEMAP_DEBUG=1 to see it."
    )
