"""Quality control: shifts in the assays, agreement with the model, and comparisons of methods."""
