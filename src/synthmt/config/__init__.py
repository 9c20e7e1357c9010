"""The study file: its keys, their defaults, and what makes one valid."""
