"""The `partwise` command."""

import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence

from partwise.cli.arguments import make_parser
from partwise.cli.terminal import print_only_text
from partwise.errors import PartwiseError


def main(argv: Sequence[str] | None = None) -> int:
    print_only_text()
    args = make_parser().parse_args(argv)
    try:
        with _sigterm_as_ctrl_c():
            return importlib.import_module(f"partwise.cli.{args.command}").run(args)
    except BrokenPipeError:  # the reader has all it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except PartwiseError as error:
        print(f"partwise: {error}", file=sys.stderr)
    except OSError as error:
        place, cause = error.filename or "The output", error.strerror or error
        print(f"partwise: {place} cannot be read or written: {cause}.", file=sys.stderr)
    except KeyboardInterrupt as interrupt:
        print("partwise: interrupted.", file=sys.stderr)
        return 128 + next(iter(interrupt.args), signal.SIGINT)
    return 1


@contextlib.contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """`timeout` and job schedulers end a command so, and it should keep what it has."""

    def interrupt(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # `timeout` sends it twice, and the second must not cut saving short
        raise KeyboardInterrupt(number)

    with contextlib.ExitStack() as restore:
        with contextlib.suppress(ValueError):  # only the main thread hears signals
            restore.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, interrupt))
        yield
