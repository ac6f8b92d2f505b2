"""Finding faces, following them and holding them still."""
