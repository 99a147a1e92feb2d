"""Tables that come in pieces, on Dask workers.

The workers read the table and write the results themselves. Only the sample to fit
on, the model and the summaries pass through the calling process.
"""
