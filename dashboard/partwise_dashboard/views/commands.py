"""Commands that a page tells its visitor to run."""

import shlex

from partwise.disk.folders import shipped_models
from partwise_dashboard import models
from partwise_dashboard.settings import settings
from partwise_dashboard.state import View
from partwise_dashboard.visitor import may_be_remote


def evaluate(view: View, *options: str) -> str:
    """Ready to paste on this machine. A visitor from elsewhere is not told where the server keeps its files."""
    local, folder = not may_be_remote(), view.model.folder
    model = view.key if folder in shipped_models().values() else str(folder) if local else "MODEL"
    data = str(settings().data) if local and settings().data and not models.why_no_data(view.model) else "DIR"
    return shlex.join(["partwise", "evaluate", "--model", model, "--data", data, *options])
