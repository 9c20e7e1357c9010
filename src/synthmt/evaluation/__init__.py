"""Translation metrics and significance tests."""
