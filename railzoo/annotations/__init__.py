"""Labelled data sets in the layouts that labelling tools write."""
