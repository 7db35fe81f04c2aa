"""The worklist, and the page of the woman selected."""
