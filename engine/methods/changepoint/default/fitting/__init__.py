"""Fitting the default model by MCMC (docs/fitting.md)."""
