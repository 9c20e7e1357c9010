"""Model definitions in PyTorch."""
