"""From sheets to one table whose columns have known roles."""
