"""Turns training runs into bundles that the SDK can load."""
