"""Letters to women and their doctors: who is owed one, and sending them."""
