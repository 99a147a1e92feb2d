"""The classifier for few labels: a committee, its views of the rows, and its pool.

A constant marked *Empirical* is not derived from anything. It was chosen while the
classifier was designed, when ten of the 29 data sets of docs/accuracy.md were set
aside, and no record was kept of the other values tried. ``make accuracy`` measures
these constants only all together, so run it after changing one. A constant that a
``predict`` method reads also acts on saved models, so store it in the fitted object,
with a migration, before changing it.
"""
