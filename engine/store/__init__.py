"""A lab on disk: one folder, with one SQLite database."""
