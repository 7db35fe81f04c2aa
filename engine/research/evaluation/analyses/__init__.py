"""How well methods do on women that they were not fitted to."""
