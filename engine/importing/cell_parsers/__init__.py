"""Read one cell: a number, a date, a name, a header or a word."""
