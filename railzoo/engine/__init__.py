"""Recipes, training, scoring, export and experiments: the functions behind the commands."""
