"""Labelled samples on disk, and the features made from them."""
