"""Simulated women, for the demo, tests and benchmarks."""
