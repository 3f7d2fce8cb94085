"""The `partwise` command. Each subcommand imports the heavy libraries only once it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from partwise import __version__
from partwise.cli import cache, dashboard, distil, download, evaluate, explain, study, train
from partwise.errors import PartwiseError


def main(argv: Sequence[str] | None = None) -> int:
    _print_any_name()
    parser = argparse.ArgumentParser("partwise", description="Image recognition that decides by looking at parts.")
    parser.add_argument("--version", action="version", version=f"partwise {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in (dashboard, explain, evaluate, train, distil, study, download, cache):
        command.register(commands)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except BrokenPipeError:  # the reader has all it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except PartwiseError as error:
        print(f"partwise: {error}", file=sys.stderr)
    except OSError as error:
        place, cause = error.filename or "The output", error.strerror or error
        print(f"partwise: {place} cannot be read or written: {cause}.", file=sys.stderr)
    except KeyboardInterrupt:
        print("partwise: interrupted.", file=sys.stderr)
        return 130
    return 1


def _print_any_name() -> None:
    """On Windows, redirected output is in a code page that lacks most letters. Write UTF-8, unless told otherwise."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_settled = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=stream.encoding if is_settled else "utf-8", errors="backslashreplace")
