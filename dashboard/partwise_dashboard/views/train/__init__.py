"""The Train page: from a user's own photos to a model, and their library of models."""
