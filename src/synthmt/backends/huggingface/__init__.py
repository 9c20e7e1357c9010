"""Hugging Face models. Only the modules that need transformers import it."""
