"""Sequence labellers. Each scores tags for cells and for pairs of neighbours, and one decoder serves all."""
