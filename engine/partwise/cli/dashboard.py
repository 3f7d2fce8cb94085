"""partwise dashboard"""

import argparse
import json
import os
import subprocess
import sys

from partwise.checkpoint.card import find_model, read_card
from partwise.cli import models
from partwise.errors import PartwiseError


def run(args: argparse.Namespace) -> int:
    if args.data and not args.data.exists():
        raise PartwiseError(f"--data {args.data} does not exist.")
    if args.port is not None and not 0 < args.port < 2**16:
        raise PartwiseError(f"--port must be from 1 to 65535, not {args.port}.")
    folders, classifiers = [], {}
    for name in args.model:
        if models.is_classifier(name):
            folder, opener = models.for_dashboard(name, args)
            classifiers[str(folder)] = opener
        else:
            read_card(folder := find_model(name).resolve())
        folders.append(str(folder))
    settings = {
        "host": args.host,
        "data": args.data and str(args.data.resolve()),
        "models": folders,
        "classifiers": classifiers,
    }
    options = {"server.address": args.host} | ({"server.port": args.port} if args.port else {})
    command = [sys.executable, "-P", "-m", "partwise_dashboard.app", json.dumps(options)]
    environment = {**os.environ, "PARTWISE_DASHBOARD": json.dumps(settings)}
    if os.name == "posix":  # become the server, so that signals reach it
        os.execve(sys.executable, command, environment)
    return subprocess.call(command, env=environment)
