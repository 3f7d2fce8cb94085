"""The Evaluation page: the paper's tables and figures for this model, and an audit."""
