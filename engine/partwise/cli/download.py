"""partwise download"""

import argparse

from tqdm import tqdm

from partwise.disk.downloads import ARCHIVES, download, downloaded


def run(args: argparse.Namespace) -> int:
    archive = ARCHIVES[args.name]
    if (folder := downloaded(args.name)) is None:
        with tqdm(desc=archive.title, unit="B", unit_scale=True, disable=None) as bar:

            def progress(stage: str, done: int, total: int | None) -> None:
                bar.desc, bar.total = f"{stage} {archive.title}", total
                bar.update(done - bar.n)

            folder = download(args.name, args.url or archive.url, progress)
    print(f"{archive.title} is in {folder}. {archive.terms}")
    print("`partwise dashboard` finds it there. Give that folder as --data to `train` and `evaluate`.")
    return 0
