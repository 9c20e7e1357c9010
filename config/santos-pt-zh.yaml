# yaml-language-server: $schema=schema.json
#
# Table 1 of Santos, Silva and Branco, "Making the Most of Synthetic Parallel Texts".
# UM-PCorpus has no public address: ask NLP2CT at the University of Macau, and put it in data/.

name: santos-pt-zh
corpora:
  train: {pt: data/um-pcorpus/train.pt, zh: data/um-pcorpus/train.zh}
  dev: {pt: data/um-pcorpus/dev.pt, zh: data/um-pcorpus/dev.zh}
  test:
    nc11:
      pt: &news-commentary
        url: https://object.pouta.csc.fi/OPUS-News-Commentary/v11/moses/pt-zh.txt.zip
        sha256: f2f1a757899926bacd95edde10024350ff207bd249fc71d940000d56df6df427
        member: News-Commentary.pt-zh.pt
        lines: 1-1000
      zh: {<<: *news-commentary, member: News-Commentary.pt-zh.zh}
  mono:
    zh: https://object.pouta.csc.fi/OPUS-MultiUN/v1/mono/zh.txt.gz
  mono_order: file # The paper takes the first lines.
experiments:
  - {method: synthetic-source, direction: pt-zh, ratios: [1:1, 1:3, 1:6]}
  - {method: synthetic-target, direction: zh-pt, ratios: [1:1, 1:3, 1:6]}
  - {method: bootstrap, direction: zh-pt, ratios: [1:1, 1:3, 1:6]}
model: base
segmenters: {pt: moses, zh: jieba}
subwords: {size: 32000, shared: false}
decoding: {shards: 4}
