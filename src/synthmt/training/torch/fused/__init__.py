"""The Transformer's forward and backward pass for GPUs, in few and fused kernels."""
