"""The LSTM of model format 3, whose score is a ln likelihood ratio (docs/other-methods.md)."""
