"""Choose the rows to ask about."""
