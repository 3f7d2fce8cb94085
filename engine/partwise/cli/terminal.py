"""What a command prints stays text, whoever prints it: a name can neither clear the terminal nor retitle it."""

import io
import os
import re
import sys

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LINES_UP = re.compile(r"(\x1b\[A)+")
_CONTROL = re.compile(r"(?!\A\r)[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_only_text() -> None:
    """On Windows, redirected output is in a code page that lacks most letters. Write UTF-8, unless told otherwise."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and "write" not in vars(stream):
            is_settled = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=stream.encoding if is_settled else "utf-8", errors="backslashreplace")
            # In place, as loggers already hold the stream.
            vars(stream)["write"] = lambda text, write=stream.write: write(as_text(text))


def as_text(text: str) -> str:
    """Control characters are spelled as JSON spells them, so JSON keeps its meaning. Libraries' colours are dropped.

    Progress bars need two exceptions: a write may start by going back along its line, or only go up some lines.
    """
    if _LINES_UP.fullmatch(text):
        return text
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", _COLOUR.sub("", text))
