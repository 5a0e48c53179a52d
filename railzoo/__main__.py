"""`python -m railzoo`."""

from railzoo.cli.main import main

raise SystemExit(main())
