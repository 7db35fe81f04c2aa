"""Change what is on record, with a reason and a preview."""
