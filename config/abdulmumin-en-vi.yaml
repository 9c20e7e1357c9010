# yaml-language-server: $schema=schema.json
#
# Table III of Abdulmumin, Galadanci and Isa, "A More Comprehensive Method for Using the
# Target-side Monolingual Data". IWSLT15 as Luong and Manning prepared it, tokenised.

name: abdulmumin-en-vi
corpora:
  train:
    en:
      url: https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/train.en
      sha256: c26dfeed74b6bf3752f5ca552f2412456f0de153f7c804df8717931fb3a5c78a
    vi:
      url: https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/train.vi
      sha256: 707206edf2dc0280273952c7b70544ea8a1363aa69aaeb9d70514b888dc3067d
  dev:
    en: https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2012.en
    vi: https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2012.vi
  test:
    tst2013:
      en: https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2013.en
      vi: https://nlp.stanford.edu/projects/nmt/data/iwslt15.en-vi/tst2013.vi
  mono:
    en: {url: "https://nlp.stanford.edu/projects/nmt/data/wmt14.en-de/train.en", lines: 1-400000}
  mono_order: file
experiments:
  - {method: synthetic-target, direction: en-vi, ratios: [all], recipes: [mix, pretrain]}
model: luong
training: # The preset's values, spelt out, and the average as the final form.
  {max_updates: 200000, validate_every: 5000, patience: 4, min_gain: 0.2, average: 8, final: average}
