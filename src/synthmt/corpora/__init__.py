"""From the user's files to clean, aligned UTF-8 lines."""
