"""Records against each other and against the lab's."""
