"""What is learnt from translations: an alignment, word glosses, and a sequence-to-sequence network."""
