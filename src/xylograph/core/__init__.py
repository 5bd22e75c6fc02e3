"""Script profiles, documents, file readers and artefacts."""
