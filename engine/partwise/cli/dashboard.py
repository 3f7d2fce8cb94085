"""partwise dashboard"""

import argparse
import json
import os
import subprocess
import sys

import partwise
from partwise.checkpoint.card import CARD, find_model, read_card
from partwise.cli import models
from partwise.disk.files import write_whole
from partwise.errors import PartwiseError


def run(args: argparse.Namespace) -> int:
    if args.data and not args.data.exists():
        raise PartwiseError(f"--data {args.data} does not exist.")
    if args.port is not None and not 0 < args.port < 2**16:
        raise PartwiseError(f"--port must be from 1 to 65535, not {args.port}.")
    folders, classifiers = [], {}
    for name in args.model:
        if models.is_classifier(name):  # its pages read a card, and the server needs enough to wrap it again
            classes, parts = models.classes(args), args.parts or (models.parts_of(args.data) if args.data else "birds")
            model = partwise.wrap(name, classes, parts)
            write_whole((folder := model.folder) / CARD, model.card.model_dump_json().encode())
            classifiers[str(folder)] = {"name": name, "classes": classes, "parts": str(model.parts.folder.resolve())}
        else:
            read_card(folder := find_model(name).resolve())
        folders.append(str(folder))
    data = args.data and str(args.data.resolve())
    settings = {"host": args.host, "data": data, "models": folders, "classifiers": classifiers}
    options = {"server.address": args.host} | ({"server.port": args.port} if args.port else {})
    command = [sys.executable, "-P", "-m", "partwise_dashboard.app", json.dumps(options)]
    environment = {**os.environ, "PARTWISE_DASHBOARD": json.dumps(settings)}
    if os.name == "posix":  # become the server, so that signals reach it
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
