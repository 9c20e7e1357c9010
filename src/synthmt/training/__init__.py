"""Training one model. A trainer turns data into checkpoints; everything else here is shared."""
