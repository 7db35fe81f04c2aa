"""From that table's cells to records, with a cause for each row that is held."""
