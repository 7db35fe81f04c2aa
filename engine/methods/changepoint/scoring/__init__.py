"""One marker's Bayes factor, by filtering and quadrature."""
