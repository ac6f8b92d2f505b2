"""Scoring a bundle through the SDK, as an app would use it. None of it needs torch."""
