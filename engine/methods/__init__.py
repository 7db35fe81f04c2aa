"""The scoring methods. `contract` says what a model does, and `registry` lists them."""
