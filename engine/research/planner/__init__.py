"""The planner: what each screening strategy would find and cost, in simulated women."""
