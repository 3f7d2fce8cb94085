"""Pieces of a page that know nothing of models or visitors."""
