"""Find out how right the labels and the predictions are."""
