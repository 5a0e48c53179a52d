"""Errors that the user can fix. The command line prints them without a traceback."""


class InputError(ValueError):
    """Bad input or usage. The message names the file, the cause and the fix."""


class NotInspectable(InputError):
    """One frame cannot be inspected. A run lists it and goes on."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause = cause

    def __str__(self) -> str:
        return ": ".join(self.args)
