# Every regime of Abdulmumin et al., and their Algorithm 1, on the Multi30k cut. After `make torch`:
#   snakemake --cores all --configfile config/multi30k.yaml config/multi30k-regimes.yaml

name: multi30k-regimes
trainer: torch
training: fast
experiments:
  - {method: synthetic-target, direction: en-de, ratios: [1:3], seeds: [1, 2, 3]}
  - method: synthetic-target
    direction: en-de
    ratios: [1:3]
    recipes: [tagged, finetune, pretrain, pretrain-joint]
  - {method: synthetic-source, direction: de-en, ratios: [1:3], recipes: [mix, pretrain]}
  - {method: self-training, direction: de-en, ratios: [1:3], recipes: [mix, pretrain]}
