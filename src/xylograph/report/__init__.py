"""Scores and self-contained HTML reports."""
