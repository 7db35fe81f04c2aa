"""The stacked ensemble of Nené et al., for wide panels."""
