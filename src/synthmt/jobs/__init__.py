"""Typed job specs, and one entry point for each Snakemake rule."""
