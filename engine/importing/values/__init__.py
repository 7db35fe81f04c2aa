"""From that table's cells to incoming results, with a cause for each cell that cannot be read."""
