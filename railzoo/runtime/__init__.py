"""Runs a trained model on frames."""
