"""The parts of the lab that stateful_runs.py works at random."""
