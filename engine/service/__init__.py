"""Everything that can be done with a lab, for the window and the command line alike."""
