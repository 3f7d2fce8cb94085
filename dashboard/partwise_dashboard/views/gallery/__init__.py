"""The Gallery page: from a figure to its photos, and the concepts to blame for them."""
