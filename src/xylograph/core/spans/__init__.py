"""Text with labelled spans: how it is cut for a model, read from files and written to them."""
