"""What is said and drawn about a woman. The window and the PDF both show what is built here."""
