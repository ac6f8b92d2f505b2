"""The networks. Each takes raw features and normalises them itself."""
