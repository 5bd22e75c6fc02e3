"""Publishes what the stages made on the Hugging Face Hub."""
