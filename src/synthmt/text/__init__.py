"""From a line of text to subword ids and back."""
