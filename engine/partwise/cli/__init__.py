"""The `partwise` command. Each subcommand imports the heavy libraries only once it runs."""

import argparse
import os
import sys
from collections.abc import Sequence

from partwise.cli import cache, dashboard, evaluate, explain, study, train
from partwise.errors import PartwiseError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("partwise", description="Image recognition that decides by looking at parts.")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for command in (dashboard, explain, evaluate, train, study, cache):
        command.register(commands)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except BrokenPipeError:  # the reader has all it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (PartwiseError, OSError) as error:
        print(f"partwise: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("partwise: interrupted.", file=sys.stderr)
        return 130
    return 1
