# The MAFAND study beside two systems of Adelani et al. 2022. Save their outputs in data/, from
# model_predictions/hau/ of https://github.com/masakhane-io/lafand-mt at the commit of the corpus.
#   snakemake --cores all --configfile config/mafand-en-ha.yaml config/mafand-published.yaml

experiments:
  - {method: synthetic-source, direction: en-ha, ratios: [1:3], recipes: [mix, recommended]}
  - method: external # M2M-100, fine-tuned on the same pairs.
    direction: en-ha
    system: m2m-100
    translations: {mafand: data/m2m100_en_hau_news.txt}
  - method: external # A Transformer from scratch, on religious texts and then the same pairs.
    direction: en-ha
    system: transformer
    translations: {mafand: data/transformer_en_hau_rel_news_newsft.txt}
