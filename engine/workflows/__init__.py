"""The only door into the engine, for the window and the command line alike."""
