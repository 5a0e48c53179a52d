"""An example of a railzoo plug-in: one backbone and one recipe."""
