"""Comparisons and sweeps: many runs, one report."""
