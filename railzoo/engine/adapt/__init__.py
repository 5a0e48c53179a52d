"""Adapt the bogie model to a site, with no labels."""
