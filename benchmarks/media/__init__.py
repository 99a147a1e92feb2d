"""Measure how well text and pictures are labelled from five labels a class."""
