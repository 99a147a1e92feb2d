"""The HTML report of a labelling job."""
