"""A Transformer trainer on PyTorch that reads and writes Marian's checkpoints."""
