"""`python -m railzoo`."""

from railzoo.cli.main import run

run()
