"""How labs write numbers, dates, names, headers and words."""
