# Santos's grid on the Multi30k cut, with all three methods in one direction. After `make torch`:
#   snakemake --cores all --configfile config/multi30k.yaml config/multi30k-santos.yaml

name: multi30k-santos
corpora:
  mono:
    de: # Captions written in German, so no line translates one of the English text.
      url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task2/raw/train.5.de.gz
      sha256: dccb0ca6ff25e0b1f0d385f59fb809184e0db89622d88371725e3ec46d43bfc0
      lines: 4001-
trainer: torch
training: fast
experiments:
  - {method: synthetic-source, direction: de-en, ratios: [1:1, 1:3, 1:6]}
  - {method: synthetic-target, direction: de-en, ratios: [1:1, 1:3, 1:6]}
  - {method: bootstrap, direction: de-en, ratios: [1:1, 1:3, 1:6]}
