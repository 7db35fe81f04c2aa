"""A lab's models and rules, and scoring with them."""
