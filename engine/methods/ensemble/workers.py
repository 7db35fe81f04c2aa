"""The processes that fit the learners. This is quick to load, so that they can start before anything else has."""

from engine.core.processes import Workers

LEARNERS_MODULE = "engine.methods.ensemble.learners"  # with scikit-learn it is slow to load, so only the workers do
WORKERS = Workers(LEARNERS_MODULE)
