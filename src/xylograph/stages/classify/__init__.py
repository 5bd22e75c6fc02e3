"""Labelled files in, compared classifiers out."""
