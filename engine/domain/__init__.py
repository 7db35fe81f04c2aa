"""What a lab knows of a woman: her entries, results, facts and visits, and the catalogue of markers."""
