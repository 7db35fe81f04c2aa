"""A folder for each page of the window, with its dialogs."""
