"""The nouns: gene sets, data sets and cubes; validating them, and matching their ids."""
