"""What a lab does first with a script of its own: draft a profile, make a workspace and check its files."""
