"""From a study to the graph of its models and synthetic data. No file is read to make it."""
