"""Makes models for mer-sdk: synthetic data, networks, recipes and the training loop."""
