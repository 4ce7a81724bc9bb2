"""The errors that rtid raises on purpose."""


class InputError(ValueError):
    """Bad usage or input. The message names the cause and, on its last line, the fix."""
