"""What any part may use: errors, progress, folders, formatting, tables and writing files."""
