"""From footage to a dataset. It runs on a board, so it needs no more than the runner does."""
