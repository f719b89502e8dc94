"""The error that users see."""


class DrivorError(ValueError):
    """Bad input or a bad set-up. The message names the cause, so no traceback is shown."""
