"""The statistician's work: choose a cohort, fit a model and evaluate methods."""
