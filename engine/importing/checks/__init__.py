"""Incoming results by themselves, against each other and against the lab's, however they came."""
