"""partwise cache"""

import argparse


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("cache", help="show the size of training's cache, or clear it")
    parser.add_argument("--clear", action="store_true", help="remove features, unpacked zips and unfinished runs")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from partwise.disk import cache_size
    from partwise.disk.folders import cache_folder

    if args.clear:
        cache_size.clear()
    print(f"{cache_folder()} holds {cache_size.size() / 1e6:,.0f} MB, of at most {cache_size.cap() / 1e6:,.0f} MB.")
    return 0
