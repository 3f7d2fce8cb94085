"""Commands that a page tells its visitor to run."""

import shlex

from partwise.disk.folders import shipped_models
from partwise_dashboard.server import access, models
from partwise_dashboard.session.state import View


def evaluate(view: View, *options: str, model_key: str | None = None) -> str:
    """On the view's data, for its model or another. Only the owner is told where the server keeps its files."""
    key = model_key or view.key
    model = key if key in shipped_models() else str(models.available()[key])
    data = str((access.is_owner() and models.data_path(view.model)) or "DIR")
    return shlex.join(["partwise", "evaluate", "--model", model, "--data", data, *options])
