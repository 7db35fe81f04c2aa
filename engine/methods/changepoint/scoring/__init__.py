"""One marker's Bayes factor, by filtering and quadrature, for published, pooled and earlier default models.

docs/earlier-models.md has the mathematics, step by step.
"""
