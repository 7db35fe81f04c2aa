"""Read a file, preview it, store it, undo that, and settle the rows that it held back."""
