"""partwise download"""

import argparse

from tqdm import tqdm

from partwise.disk.downloads import TERMS, TITLE, download, downloaded


def run(args: argparse.Namespace) -> int:
    if (folder := downloaded()) is None:
        with tqdm(desc=TITLE, unit="B", unit_scale=True, disable=None) as bar:

            def progress(stage: str, done: int, total: int | None) -> None:
                bar.desc, bar.total = f"{stage} {TITLE}", total
                bar.update(done - bar.n)

            folder = download(progress, args.url)
    print(f"{TITLE} is in {folder}. {TERMS}")
    print("`partwise dashboard` finds it there. Give that folder as --data to `train` and `evaluate`.")
    return 0
