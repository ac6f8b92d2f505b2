"""Which part of a movement gave it its label."""
