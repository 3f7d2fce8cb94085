"""partwise download"""

import argparse


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("download", help="fetch a data set, for the dashboard and for training")
    parser.add_argument("name", choices=["cub"], help="cub: the birds of CUB-200-2011, 1.2 GB")
    parser.add_argument("--url", help="a mirror of the same archive")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from partwise.disk.downloads import ARCHIVES, download, downloaded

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
