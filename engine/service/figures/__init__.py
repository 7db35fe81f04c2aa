"""The service report: what the service did in a period, naming no woman."""
