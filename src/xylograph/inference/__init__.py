"""Load a saved model, predict and score."""
