# Corpora, tables and the report.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - ctranslate2==4.9.5
      - filelock==4.7.0
      - jinja2==3.1.6
      - langcodes==3.5.2
      - lxml==6.2.1
      - matplotlib==3.11.2
      - mtdata==0.5.1
      - numpy==2.4.6
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - regex==2026.12.32
      - requests==2.34.2
      - rjieba==0.2.2
      - sacrebleu==2.6.0
      - sacremoses==0.2.0
      - scipy==1.17.1
      - sentencepiece==0.2.3
      - tenacity==9.2.1
      - tqdm==4.70.2
      - xxhash==4.1.0
      - zstandard==0.26.0
