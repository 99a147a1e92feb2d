"""Measure the labelling page: its speed, its memory and its choice of rows."""
