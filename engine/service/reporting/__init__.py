"""Her page, her report and its sign-off, and the lab's export."""
