"""Labelling row by row, with every change saved and a model that keeps up."""
