"""From stabilised faces to onset, apex and offset: causally, in bounded memory."""
