"""Simulated women, for the demo, the planner, tests and benchmarks."""
