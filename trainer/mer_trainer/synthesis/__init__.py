"""Synthetic micro-expressions: action units as displacement fields, on real portraits."""
