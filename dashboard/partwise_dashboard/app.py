"""The server. Hosts start it with `streamlit run`. `partwise dashboard` runs it with Streamlit's options as JSON."""

import asyncio
import contextlib
import json
import sys
from collections.abc import AsyncIterator

import streamlit as st
from starlette.middleware import Middleware
from streamlit.web.server import server_util

from partwise.cli.terminal import print_only_text
from partwise.errors import PartwiseError
from partwise.images.limits import limit_decoder_memory
from partwise.training.projects import runs
from partwise_dashboard.intake import MAX_DECODER_BYTES
from partwise_dashboard.intake.budget import UploadBudget
from partwise_dashboard.intake.frames import SameOriginUploads
from partwise_dashboard.intake.sweeper import held_sizes, share_arenas, sweep_forever
from partwise_dashboard.server import secret
from partwise_dashboard.server.settings import is_loopback, settings

PRIVATE = "That address carries a secret, which makes a browser the owner. To share a page, copy its address bar."
ON_THE_NETWORK = (
    "Other computers can reach it, so Train, Studies, and your own models and data need a password. "
    "`partwise study password` sets it."
)


@contextlib.asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    print_only_text()
    share_arenas()
    limit_decoder_memory(MAX_DECODER_BYTES)
    with contextlib.suppress(PartwiseError):  # the Train page says what is wrong
        await asyncio.to_thread(runs.carry_on)
    tasks = [asyncio.create_task(sweep_forever())]
    url = server_util.get_url(server_util.get_display_address(st.get_option("server.address") or "localhost"))
    if is_private := is_loopback(settings().host):
        url = secret.added_to(url)
    print(f"Partwise is at {url} (Ctrl-C stops it)", PRIVATE if is_private else ON_THE_NETWORK, sep="\n", flush=True)
    if not st.get_option("server.headless"):
        tasks.append(asyncio.create_task(secret.open_browser(url)))
    yield
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


def draw() -> None:
    from partwise_dashboard import entrance  # its widgets and caches need a running server

    entrance.render()


middleware = [Middleware(secret.SecretToCookie), Middleware(SameOriginUploads), Middleware(UploadBudget, held_sizes)]
app = st.App(draw, lifespan=lifespan, middleware=middleware)

if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        app.run(config=json.loads(sys.argv[1]))
