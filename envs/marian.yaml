# Training, translating and scoring. Marian comes as pymarian, its makers' own build.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - ctranslate2==4.9.5
      - filelock==4.7.0
      - fonttools==4.69.1
      - langcodes==3.5.2
      - numpy==2.4.6
      - nvidia-cublas-cu12==12.9.3.13
      - pydantic==2.14.4
      - pymarian==1.12.42 ; platform_machine == 'x86_64'
      - pyyaml==6.0.5
      - regex==2026.12.32
      - rjieba==0.2.2
      - sacrebleu==2.6.0
      - sacremoses==0.2.0
      - scipy==1.17.1
      - sentencepiece==0.2.3
      - tabulate==0.10.0
      - tensorboardx==2.6.5
      - xxhash==4.1.0
      - zstandard==0.26.0
