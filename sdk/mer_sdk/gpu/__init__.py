"""Flow and network on an NVIDIA GPU. Importing this package loads no NVIDIA library."""
