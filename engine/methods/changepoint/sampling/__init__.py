"""Markov chain Monte Carlo for the change-point models. docs/fitting.md describes each move."""
