"""The Evaluation page: the paper's tables and figures for this model, and an audit."""

from partwise_dashboard.views.evaluation.page import render

__all__ = ["render"]
