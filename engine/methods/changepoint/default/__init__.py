"""The default change-point model: its steps, its parameters and its scorer (docs/methods.md)."""
