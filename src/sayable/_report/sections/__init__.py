"""The parts of the report, each a function from the prepared ratings to a section."""
