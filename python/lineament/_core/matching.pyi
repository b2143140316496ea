"""Shape matching."""
