"""The command line. Tables go to standard output, and everything else to standard error."""
