"""Atomic file I/O, the results layout, the content-addressed store and typed records."""
