# yaml-language-server: $schema=schema.json
#
# t5-small on the Multi30k cut: as it is, fine-tuned, and as the generator of back-translations.
# After `make huggingface`:
#   snakemake --cores all --configfile config/multi30k.yaml config/multi30k-t5.yaml

name: multi30k-t5
training: fast
pretrained:
  t5:
    type: huggingface
    direction: en-de
    model: google-t5/t5-small
    prefix: "translate English to German: "
variants:
  t5-tuned: {parent: t5, training: {max_epochs: 2, learning_rate: 0.0005, warmup: 10}} # Short, for a CPU.
recipes:
  by-t5: {generator: t5}
experiments:
  - {method: external, direction: en-de, system: t5}
  - {method: baseline, direction: en-de, variants: [t5-tuned]}
  - {method: synthetic-source, direction: de-en, ratios: [1:2], recipes: [mix, by-t5]}
