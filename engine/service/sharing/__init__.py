"""One lab for several people: moving it to a server, signing in, its people, and keeping up with their work."""
