"""The classifier for few labels: a committee, its views of the rows, and its pool.

A constant marked *Tuned* was chosen on the tables of ``TUNED_ON`` in
``benchmarks/accuracy/problems.py``. One marked *Empirical* was chosen before that list
was kept. Run ``make accuracy`` after changing either. A constant that a ``predict``
method reads also acts on saved models, so store it in the fitted object, with a
migration, before changing it.
"""
