"""A crowd takes a study at once, and the server is killed halfway through.

    python benchmarks/study_crowd.py [--people 30] [--images 60] [--think 1.0] [--database URL]

Each simulated participant speaks Streamlit's websocket protocol to a real `partwise dashboard`, as a page
does. An answer is confirmed once the next step, pictures included, has arrived. After the kill, everyone
resumes from their address and sends a different answer to their last confirmed step, which must be ignored.
"""

import argparse
import asyncio
import csv
import io
import json
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import numpy as np
import psutil
from streamlit.components.v2.bidi_component.main import _make_trigger_id
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from partwise.study.export import export, prolific_file
from partwise.study.stimuli import PHOTO_PIXELS
from partwise.study.storage.database import Database
from partwise.study.storage.records import records
from partwise.study.storage.studies import Study
from support.server import Server
from support.studies import open_study, synthetic_study

GOAL_SECONDS = 1.0
GIVE_UP_SECONDS = 120


@dataclass
class Screen:
    step: dict | None = None
    component: str = ""
    buttons: dict[str, str] = field(default_factory=dict)


class Participant:
    def __init__(self, number: int, study: Study, think: float) -> None:
        self.name = f"simulated{number}"
        self.query = f"study={study.token}&PROLIFIC_PID={self.name}"
        self.think, self.random = think, Random(number)
        self.confirmed: dict[int, object] = {}  # answers by position
        self.sent: dict[int, object] = {}
        self.last: dict | None = None  # the last confirmed step
        self.waits: list[float] = []
        self.connections = self.misplaced = 0

    async def take_part(self, port: int) -> None:
        await asyncio.sleep(self.random.uniform(0, 2 * self.think))
        while True:
            try:
                address = f"ws://127.0.0.1:{port}/_stcore/stream"
                async with connect(address, subprotocols=["streamlit"], max_size=None, proxy=None) as socket:
                    self.connections += 1
                    return await self._answer_all(socket, await self._arrive(socket))
            except (OSError, WebSocketException):
                await asyncio.sleep(self.random.uniform(0.5, 1.5))

    async def _arrive(self, socket: ClientConnection) -> Screen:
        screen = await self._rerun(socket)
        if consent := screen.buttons.get("I agree, start"):
            screen = await self._rerun(socket, WidgetState(id=consent, trigger_value=True))
        if self.last and screen.step:
            screen = await self._send(socket, screen, self.last["position"], self._choose(self.last))
            # One further if the server died between committing an answer and showing the next step.
            self.misplaced += screen.step["position"] not in (self.last["position"] + 1, len(self.sent))
        return screen

    async def _answer_all(self, socket: ClientConnection, screen: Screen) -> None:
        while step := screen.step:
            await asyncio.sleep(self.think * self.random.uniform(0.5, 1.5))
            position, start = step["position"], time.perf_counter()
            self.sent[position] = self._choose(step)
            screen = await self._send(socket, screen, position, self.sent[position])
            self.waits.append(time.perf_counter() - start)
            self.misplaced += screen.step is not None and screen.step["position"] != position + 1
            self.confirmed[position], self.last = self.sent[position], step

    def _choose(self, step: dict) -> object:
        if step["task"] == "rank":
            return self.random.sample([part["name"] for part in step["parts"]], len(step["parts"]))
        return self.random.choice(step["ratings"]) if step["task"] == "rate" else None

    async def _send(self, socket: ClientConnection, screen: Screen, position: int, value: object) -> Screen:
        # The position goes in place of the time, which lets the export be matched with what was sent.
        event = {"event": "event", "value": {"position": position, "value": value, "seconds": position}}
        trigger = _make_trigger_id(screen.component, "events")
        return await self._rerun(socket, WidgetState(id=trigger, json_trigger_value=json.dumps([event])))

    async def _rerun(self, socket: ClientConnection, *widgets: WidgetState) -> Screen:
        request = BackMsg()
        request.rerun_script.query_string = self.query
        request.rerun_script.widget_states.widgets.extend(widgets)
        await socket.send(request.SerializeToString())
        screen = Screen()
        while True:
            message = ForwardMsg.FromString(await asyncio.wait_for(socket.recv(), GIVE_UP_SECONDS))
            kind, element = message.WhichOneof("type"), message.delta.new_element
            if kind == "script_finished" and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return screen
            if kind == "page_info_changed":
                self.query = message.page_info_changed.query_string
            elif element.bidi_component.component_name == "partwise_step":
                screen.step, screen.component = (
                    json.loads(element.bidi_component.json),
                    element.bidi_component.id,
                )
            elif element.HasField("button"):
                screen.buttons[element.button.label] = element.button.id
            elif element.HasField("exception") or element.HasField("alert"):
                raise RuntimeError(f"{self.name} was shown an error: {element}")


async def run_crowd(server: Server, crowd: list[Participant], images: int) -> int:
    """Returns how many answers had been confirmed when the server was killed."""
    everyone = asyncio.gather(*(person.take_part(server.port) for person in crowd))
    while (confirmed := sum(len(person.confirmed) for person in crowd)) < len(crowd) * images:
        if (await asyncio.wait([everyone], timeout=0.05))[0]:
            break
    await asyncio.to_thread(server.restart)
    await everyone
    return confirmed


def exported_answers(database: Database, study: Study) -> dict[str, dict[int, list]]:
    """By participant and position: every ranking and rating that the export holds for it."""
    gathered = records(database, study)
    files = prolific_file(gathered.participants), export(study, gathered)["answers.csv"]
    ids, rows = (csv.DictReader(io.StringIO(file.decode("utf-8-sig"))) for file in files)
    names = {row["participant"]: row["prolific_pid"] for row in ids}
    answers: dict[str, dict[int, list]] = {name: defaultdict(list) for name in names.values()}
    for row in rows:
        own = answers[names[row["participant"]]]
        rankings = own[int(float(row["rank_seconds"]))]
        if row["rank"] == "1":
            rankings.append([])
            if row["rating"]:
                own[int(float(row["rate_seconds"]))].append(int(row["rating"]))
        rankings[-1].append(row["concept"])
    return answers


def audit(crowd: list[Participant], stored: dict[str, dict[int, list]], images: int) -> dict[str, int]:
    """Everyone finished, so the export owes a ranking and a rating of each image for each of them."""
    entries = [(person, *entry) for person in crowd for entry in stored[person.name].items()]
    return {
        "lost": 2 * images * len(crowd) - len(entries),
        "doubled": sum(len(values) - 1 for _, _, values in entries),
        "changed": sum(values[0] != person.sent[position] for person, position, values in entries),
        "shown the wrong step": sum(person.misplaced for person in crowd),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--images", type=int, default=60)
    parser.add_argument("--think", type=float, default=1.0, help="mean seconds spent on a step")
    parser.add_argument("--database", help="URL of a throw-away PostgreSQL database (default: SQLite)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        database = Database(args.database or home / "studies.sqlite")
        study = open_study(database, synthetic_study(args.images, side=PHOTO_PIXELS))
        database.close()  # so that the restarted server recovers the database by itself
        crowd = [Participant(number, study, args.think) for number in range(args.people)]
        with Server(home=home, env={"PARTWISE_DATABASE_URL": args.database or ""}) as server:
            before_kill = asyncio.run(run_crowd(server, crowd, args.images))
            memory = psutil.Process(server.pid).memory_info().rss
        faults = audit(crowd, exported_answers(database, study), args.images)
    waits = np.concatenate([person.waits for person in crowd])
    median, p95, p99, longest = np.percentile(waits, [50, 95, 99, 100])
    print(f"{args.people} people, {args.images} images, {args.think:g} s a step, {database.engine.name}")
    print(f"confirmed steps: {len(waits)}, of which {before_kill} before the kill")
    print(f"people who reconnected: {sum(person.connections > 1 for person in crowd)}")
    print("answers", ", ".join(f"{fault}: {count}" for fault, count in faults.items()))
    print(f"next step in s: median {median:.3f}, 95% {p95:.3f}, 99% {p99:.3f}, longest {longest:.3f}")
    print(f"over {GOAL_SECONDS:g} s: {(waits > GOAL_SECONDS).sum()}; server's memory: {memory / 1e6:.0f} MB")
    return int(any(faults.values()) or p99 > GOAL_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
