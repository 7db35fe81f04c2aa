"""Failures that users can act on. Anything else that is raised is a fault in OvScreen."""


class RefusalError(Exception):
    """The work was not done and nothing was changed: what happened, and what to do about it."""

    def __init__(self, summary: str, advice: str = "") -> None:
        super().__init__(f"{summary} {advice}".strip())
        self.summary = summary
        self.advice = advice

    def add_to_summary(self, words: str) -> None:
        self.summary = f"{self.summary} {words}"
        self.args = (f"{self.summary} {self.advice}".strip(),)


class StaleError(RefusalError):
    """A woman's record has changed since the user saw it."""


class ConnectionLostError(RefusalError):
    """A shared lab's server cannot be reached. The lab connects again by itself, so the work can simply be retried."""


class InDoubtError(ConnectionLostError):
    """The server went away while it was storing a change, which it has then stored whole or not at all."""


class SignInError(RefusalError):
    """A shared lab's server did not let the account in. `needs_password` if none was given, and one may do."""

    def __init__(self, summary: str, advice: str = "", needs_password: bool = False) -> None:
        super().__init__(summary, advice)
        self.needs_password = needs_password


class LabMovedError(RefusalError):
    """The folder's lab has been shared, and is now at `address`."""

    def __init__(self, folder: object, address: str) -> None:
        super().__init__(f"The lab at {folder} has moved to {address}.", "Open it there, with your own account.")
        self.address = address


class CancelledError(Exception):
    """Raised by a progress callback to stop the work that called it."""
