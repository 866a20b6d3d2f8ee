"""Items from raw sources."""
