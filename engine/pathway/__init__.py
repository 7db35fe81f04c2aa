"""What she needs next: calls for a scan or an assessment, what answers them, and the worklist."""
