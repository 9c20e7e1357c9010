# yaml-language-server: $schema=schema.json
#
# Replace en and ha by your language codes, and the paths by your files. A file may be plain text
# with one sentence a line, TSV, CSV, TMX, JSON and more, and may be compressed.

name: my-study # Results are written to results/my-study/.

corpora:
  train: {en: data/train.en, ha: data/train.ha}
  dev: {en: data/dev.en, ha: data/dev.ha} # Without a dev set: {held_out: 1000}
  test:
    news: {en: data/test.en, ha: data/test.ha}
  mono:
    ha: data/mono.ha # Back-translation needs text in the target language.

# synthetic-source is back-translation, and 1:3 is three monolingual lines for each authentic pair.
# Baselines are added by themselves, and the model's size follows from the number of pairs.
experiments:
  - {method: synthetic-source, direction: en-ha, ratios: [1:1, 1:3], recipes: [mix, recommended]}

seeds: [1] # For a paper, [1, 2, 3]: the significance tests then cover training noise too.
