"""Features, scorers, learners and beam search."""
