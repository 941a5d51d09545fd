"""The error that users are meant to read."""


class InputError(ValueError):
    """A problem the user can fix: the file, the cause, then the cure. Shown with no traceback."""
