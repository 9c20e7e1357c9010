# Does back-translation still help the strongest baseline? After `make torch`:
#   snakemake --cores all --configfile config/multi30k.yaml config/multi30k-strong.yaml

name: multi30k-strong
trainer: torch
model: auto
training: strong
seeds: [1, 2]
experiments:
  - {method: synthetic-source, direction: de-en, ratios: [1:6], recipes: [mix, recommended]}
