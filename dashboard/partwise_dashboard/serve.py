"""The server around app.py. `partwise dashboard` runs it with Streamlit's options, as JSON, for its one argument."""

import asyncio
import contextlib
import json
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware
from streamlit.web.server import server_util

from partwise.errors import PartwiseError
from partwise.images.limits import limit_decoder_memory
from partwise.training.projects import runs
from partwise_dashboard.intake import MAX_DECODER_BYTES, MAX_UPLOAD_BYTES
from partwise_dashboard.intake.budget import UploadBudget
from partwise_dashboard.intake.sweeper import held_sizes, sweep_forever
from partwise_dashboard.server.settings import is_loopback, settings

ON_THE_NETWORK = (
    "Other computers can reach it, so Train, Studies, and your own models and data need a password. "
    "`partwise study password` sets it."
)


@contextlib.asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    with contextlib.suppress(PartwiseError):  # the Train page says what is wrong
        await asyncio.to_thread(runs.carry_on)
    sweeper = asyncio.create_task(sweep_forever())
    url = server_util.get_url(server_util.get_display_address(st.get_option("server.address")))
    print(f"Partwise is at {url} (Ctrl-C stops it)", flush=True)
    if not is_loopback(settings().host):
        print(ON_THE_NETWORK, flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    yield
    sweeper.cancel()


def main(options: dict[str, object]) -> None:
    limit_decoder_memory(MAX_DECODER_BYTES)
    app = st.App(
        Path(__file__).with_name("app.py"),
        lifespan=lifespan,
        middleware=[Middleware(UploadBudget, held=held_sizes)],
    )
    with contextlib.suppress(KeyboardInterrupt):
        # Streamlit's welcome comes with adverts, in the terminal and on the page.
        own = {"logger.hideWelcomeMessage": True, "server.maxUploadSize": MAX_UPLOAD_BYTES // 1_000_000}
        app.run(config=own | options)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
