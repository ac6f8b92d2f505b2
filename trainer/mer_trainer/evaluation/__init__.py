"""Scoring a bundle through the SDK, which needs no torch, or a recipe over folds."""
