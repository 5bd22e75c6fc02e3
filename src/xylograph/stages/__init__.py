"""The stages. Each makes one kind of artefact and imports no other stage."""
