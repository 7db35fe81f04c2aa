"""Bayesian change-point models. docs/methods.md has the mathematics."""
