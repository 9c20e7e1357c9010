"""The checks of `synthmt check`, which a user runs once on a new machine or cluster."""
