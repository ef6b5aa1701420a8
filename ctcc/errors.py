"""The one kind of error that users see."""


class CtccError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy."""
