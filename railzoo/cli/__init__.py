"""The `railzoo` command."""
