"""Synthetic parallel data: shards, filters, noise and merging."""
