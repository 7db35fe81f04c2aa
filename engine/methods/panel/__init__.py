"""The dysregulation panel of Russell et al. (2019)."""
