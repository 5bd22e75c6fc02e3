"""Finds phrases and similar sentences in a corpus."""
