"""Work across many domains."""
