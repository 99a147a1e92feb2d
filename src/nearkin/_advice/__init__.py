"""Advice about any classifier: rows to label, explanations, and suspect labels."""
