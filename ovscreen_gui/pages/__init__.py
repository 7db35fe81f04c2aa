"""One module for each page of the window, and for each large part of one."""
