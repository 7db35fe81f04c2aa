"""The link to a laboratory system. A message is stored, then acknowledged, then read; a signed report is sent back."""
