"""Marian's `.npz` model format and its program."""
