"""Simulated track with exact labels."""
