"""Recipes: all that differs between one model and another."""
