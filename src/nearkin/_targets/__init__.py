"""What a column of labels holds, and what a prediction of it looks like."""
