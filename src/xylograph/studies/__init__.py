"""Runs a whole comparison from one recipe, and writes its tables and what they show."""
