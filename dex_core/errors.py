"""The one error that is meant for users."""


class DexError(ValueError):
    """Input that cannot be used. The message is one line that names the cause."""
