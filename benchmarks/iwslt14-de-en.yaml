# The presets `standard` and `strong` on 5,000 pairs of TED talks. After `make torch`:
#   snakemake --cores all --configfile benchmarks/iwslt14-de-en.yaml
#
# The files are Ranzato's split of IWSLT14 (Cettolo, Girardi and Federico 2012, CC BY-NC-ND 3.0), whose
# address is in config/abdulmumin-de-en.yaml. `train-pool` is a sample of 21,385 training pairs.

name: iwslt14-de-en
corpora:
  train:
    de: {path: data/iwslt14-de-en/train-pool.de.gz, lines: 1-5000}
    en: {path: data/iwslt14-de-en/train-pool.en.gz, lines: 1-5000}
  dev:
    de: {path: data/iwslt14-de-en/valid.de.gz, lines: 1-1000}
    en: {path: data/iwslt14-de-en/valid.en.gz, lines: 1-1000}
  test:
    iwslt14: {de: data/iwslt14-de-en/test.de.gz, en: data/iwslt14-de-en/test.en.gz}
trainer: torch
cleaning: {lowercase: true}
subwords: {merges: 1900}
training: standard
variants:
  strong: {training: strong}
experiments:
  - {method: baseline, direction: de-en, variants: [default, strong]}
