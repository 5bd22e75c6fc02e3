"""Networks, baselines and the training loop."""
