# Runs config/config.yaml, or the study that --configfile names. See README.md.


include: "rules/study.smk"


rule all:
    default_target: True
    input:
        RESULTS,
