"""The LSTM of preset `luong`, which PyTorch trains and decodes."""
