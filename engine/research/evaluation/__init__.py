"""Compare methods on a cohort: plan it, run it, analyse it, and save the report."""
