"""Turns the bytes of a user's scene or mesh into text."""

import logging
import warnings

from tachphys.errors import TachphysWarning

# Tried in order, after any byte-order mark. A guess from statistics would garble files with few accented letters.
# The last takes any bytes, so the result never depends on which detectors happen to be installed.
_ENCODINGS = ["utf-8", "windows-1252", "iso-8859-1"]

# It would report an empty file as undecodable.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decoded(data: bytes, source: object = None) -> str:
    """Without a byte-order mark. If a `source` is named, text that is not Unicode gets a warning about it."""
    from bs4 import UnicodeDammit  # slow to import, and a scene made in Python reads no text

    result = UnicodeDammit(data, user_encodings=_ENCODINGS)
    text, encoding = result.unicode_markup or "", result.original_encoding or "utf-8"
    if source is not None and not encoding.startswith("utf") and "\0" not in text.rstrip("\0"):
        warnings.warn(
            f"{source} is not UTF-8 or UTF-16, so it is read as {encoding.title().replace('Iso', 'ISO')}. "
            "Save it as UTF-8 to be sure of its accented and other letters.",
            TachphysWarning,
            stacklevel=2,
        )
    return text
