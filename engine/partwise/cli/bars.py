"""Progress events, drawn as bars in a terminal."""

import contextlib
from collections.abc import Iterator

from tqdm import tqdm

from partwise.runtime.progress import Progress, listening


@contextlib.contextmanager
def progress_bars() -> Iterator[None]:
    bars: dict[str, tqdm] = {}

    def draw(event: Progress) -> None:
        if event.stage not in bars:
            bars[event.stage] = tqdm(desc=event.stage, total=event.total, initial=event.done, mininterval=1)
        bar = bars[event.stage]
        bar.set_postfix(event.figures, refresh=False)
        bar.update(event.done - bar.n)
        if event.done == event.total:
            bars.pop(event.stage).close()

    try:
        with listening(draw):
            yield
    finally:
        for bar in bars.values():
            bar.close()
