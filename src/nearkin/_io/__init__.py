"""Files to cells, and cells back to files."""
