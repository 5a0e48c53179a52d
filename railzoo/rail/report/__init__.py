"""The files and the page of a rail inspection, and its review."""
