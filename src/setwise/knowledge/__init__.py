"""The included gene sets and tables of gene ids."""
