"""Model formats and translators, behind one interface."""
