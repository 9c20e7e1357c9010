# The gain from back-translation against the number of authentic pairs. After `make torch`:
#   snakemake --cores all --configfile config/multi30k.yaml config/multi30k-sizes.yaml

name: multi30k-sizes
trainer: torch
training: fast
variants:
  1k: {authentic_pairs: 1000}
  2k: {authentic_pairs: 2000}
experiments:
  - {method: synthetic-source, direction: de-en, ratios: [1:6], variants: [1k, 2k, default]}
