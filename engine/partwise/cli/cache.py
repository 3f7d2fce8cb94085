"""partwise cache"""

import argparse

from partwise.disk import cache_size
from partwise.disk.folders import cache_folder


def run(args: argparse.Namespace) -> int:
    if args.clear:
        cache_size.clear()
    print(f"{cache_folder()} holds {cache_size.size() / 1e6:,.0f} MB, of at most {cache_size.cap() / 1e6:,.0f} MB.")
    return 0
