"""Failures that users can act on. Anything else that is raised is a fault in OvScreen."""


class RefusalError(Exception):
    """The work was not done and nothing was changed: what happened, and what to do about it."""

    def __init__(self, summary: str, advice: str = "") -> None:
        super().__init__(f"{summary} {advice}".strip())
        self.summary = summary
        self.advice = advice


class CancelledError(Exception):
    """Raised by a progress callback to stop the work that called it."""
