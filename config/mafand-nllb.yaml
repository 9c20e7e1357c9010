# yaml-language-server: $schema=schema.json
#
# NLLB-200 on MAFAND's English-Hausa news: as it is, fine-tuned with LoRA, and fine-tuned with
# back-translations. MAFAND (Adelani et al. 2022) and NLLB's weights are CC BY-NC 4.0.
# It needs a GPU, and Hausa news in data/news.ha: 18,000 sentences or more, one on each line.
# After `make huggingface`:
#   snakemake --cores all --configfile config/mafand-nllb.yaml

name: mafand-nllb
corpora:
  train:
    en: &train
      url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/c1a423500753a28b2fae8f5d5e1634de768cd89b/data/json_files/en-hau/train.json
      sha256: f9fcf143cfea270ac45f80ac718dfc93e4cab2cdde2ae42729663c5228574fb8
    ha: *train
  dev:
    en: &dev
      url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/c1a423500753a28b2fae8f5d5e1634de768cd89b/data/json_files/en-hau/dev.json
      sha256: b45335649ee37dc7f9d5d38f6af74c21458a5dab73ac444143cf504ae2eaf73f
    ha: *dev
  test:
    mafand:
      en: &test
        url: https://raw.githubusercontent.com/masakhane-io/lafand-mt/c1a423500753a28b2fae8f5d5e1634de768cd89b/data/json_files/en-hau/test.json
        sha256: 7e3ae974d87c8f2cbc504f1399ee12fb181b8244f5b3ad7eb9a877b07c57e08b
      ha: *test
  mono:
    ha: data/news.ha
pretrained:
  nllb: {type: huggingface, model: facebook/nllb-200-distilled-600M}
variants:
  nllb-lora: {parent: nllb, lora: true}
experiments:
  - {method: external, direction: en-ha, system: nllb, variants: [nllb-lora]}
  - method: synthetic-source
    direction: en-ha
    ratios: [1:1, 1:3]
    recipes: [mix, pretrain]
    variants: [nllb-lora]
