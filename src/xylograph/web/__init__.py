"""The workbench: a Django site over the models and corpora of a workspace."""
