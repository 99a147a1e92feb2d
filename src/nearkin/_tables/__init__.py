"""Files to cells, cells to numbers, and cells back to files."""
