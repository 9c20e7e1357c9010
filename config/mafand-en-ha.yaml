# yaml-language-server: $schema=schema.json
#
# English to Hausa news, with 5,865 authentic pairs. After `make torch`:
#   snakemake --cores all --configfile config/mafand-en-ha.yaml
#
# MAFAND-MT (Adelani et al. 2022) is under CC BY-NC 4.0. The Hausa articles are from MasakhaNEWS
# (Adelani et al. 2023).

name: mafand-en-ha
corpora:
  train:
    en: &train
      url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/c1a423500753a28b2fae8f5d5e1634de768cd89b/data/json_files/en-hau/train.json
      sha256: f9fcf143cfea270ac45f80ac718dfc93e4cab2cdde2ae42729663c5228574fb8
      column: translation.en
    ha: {<<: *train, column: translation.hau}
  dev:
    en: &dev
      url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/c1a423500753a28b2fae8f5d5e1634de768cd89b/data/json_files/en-hau/dev.json
      sha256: b45335649ee37dc7f9d5d38f6af74c21458a5dab73ac444143cf504ae2eaf73f
      column: translation.en
    ha: {<<: *dev, column: translation.hau}
  test:
    mafand:
      en: &test
        url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/c1a423500753a28b2fae8f5d5e1634de768cd89b/data/json_files/en-hau/test.json
        sha256: 7e3ae974d87c8f2cbc504f1399ee12fb181b8244f5b3ad7eb9a877b07c57e08b
        column: translation.en
      ha: {<<: *test, column: translation.hau}
  mono:
    ha:
      url: https://raw.githubusercontent.com/masakhane-io/masakhane-news/819be052e79e0a600e0ed4a7356594681cb5c4f3/data/hau/train.tsv
      sha256: 86aa74d6cc393e65b28d03c7770a607424e7faef4c9fe1574e7591b70698a868
      column: text
      split_sentences: true
trainer: torch
training: fast # On a GPU, use `strong`.
experiments:
  - {method: synthetic-source, direction: en-ha, ratios: [1:3], recipes: [mix, recommended]}
