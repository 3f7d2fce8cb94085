"""A model's folder: its card, its weights, and the names that users gave it."""
