"""The window, and the launcher that joins it to the command line."""
