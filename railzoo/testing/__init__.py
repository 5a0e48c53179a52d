"""Tests that any recipe should pass, for railzoo's own and for plug-ins. They need pytest."""

import pytest

pytest.register_assert_rewrite("railzoo.testing.contract")

from railzoo.testing.contract import RecipeContract  # noqa: E402

__all__ = ["RecipeContract"]
