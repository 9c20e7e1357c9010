# yaml-language-server: $schema=schema.json
#
# Tables II and IV of Abdulmumin, Galadanci and Isa, "A More Comprehensive Method for Using the
# Target-side Monolingual Data". IWSLT14 in Ranzato's split, which comes tokenised and lower-cased.

name: abdulmumin-de-en
corpora:
  train:
    de: https://raw.githubusercontent.com/pcyin/pytorch_nmt/bf28dae8a4c71e1f3f3fcb51e989fab905886f44/data/train.de-en.de
    en: https://raw.githubusercontent.com/pcyin/pytorch_nmt/bf28dae8a4c71e1f3f3fcb51e989fab905886f44/data/train.de-en.en
  dev:
    de: https://raw.githubusercontent.com/pcyin/pytorch_nmt/bf28dae8a4c71e1f3f3fcb51e989fab905886f44/data/valid.de-en.de
    en: https://raw.githubusercontent.com/pcyin/pytorch_nmt/bf28dae8a4c71e1f3f3fcb51e989fab905886f44/data/valid.de-en.en
  test:
    iwslt14:
      de: https://raw.githubusercontent.com/pcyin/pytorch_nmt/bf28dae8a4c71e1f3f3fcb51e989fab905886f44/data/test.de-en.de
      en: https://raw.githubusercontent.com/pcyin/pytorch_nmt/bf28dae8a4c71e1f3f3fcb51e989fab905886f44/data/test.de-en.en
  mono:
    en: {url: "https://nlp.stanford.edu/projects/nmt/data/wmt14.en-de/train.en", lines: 1-400000}
  mono_order: file
cleaning: {lowercase: true}
recipes:
  # The paper's "C". It averages a window picked by hand; this is the one ending at the best.
  pretrain-joint-best: {regime: pretrain-joint, final_stage: {average_window: best}}
experiments:
  # Table II: the backward model.
  - method: synthetic-target
    direction: en-de
    ratios: [all]
    recipes: [mix, tagged, finetune, pretrain, pretrain-joint-best]
  # Table IV: the forward model, on the pairs of the baseline and of the improved backward model.
  - {method: synthetic-source, direction: de-en, ratios: [all], recipes: [mix, pretrain]}
  - method: self-training
    direction: de-en
    ratios: [all]
    recipes: [mix, pretrain]
    backward: pretrain-joint-best
model: luong
training: # The preset's values, spelt out, and the average as the final form.
  {max_updates: 200000, validate_every: 5000, patience: 4, min_gain: 0.2, average: 8, final: average}
