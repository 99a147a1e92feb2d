"""Vectors for texts and pictures from pretrained models, and their cache."""
