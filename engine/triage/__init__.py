"""From a score to a risk, a category, an action and a due date."""
