"""Results in forms that people and programs read."""
