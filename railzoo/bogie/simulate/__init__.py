"""Simulated trains with exact labels, and painted faults."""
