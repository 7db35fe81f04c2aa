"""What happens between blood tests, and who is due."""
