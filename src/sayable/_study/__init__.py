"""The study file: its schema, its presets, and its items under their conditions."""
