"""The labelling job: a table, its labels, the encoder and the model."""
