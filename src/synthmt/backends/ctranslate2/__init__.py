"""Transformer decoding with CTranslate2."""
