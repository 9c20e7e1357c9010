rule score:
    """Translate and score one test set with one model."""
    input:
        study.create_input_function("scores"),
    output:
        multiext(f"{ROOT}/scores/{{path}}/", *SCORE_FILES),
    log:
        f"{ROOT}/logs/scores/{{path}}.log",
    localrule: study.resources.scores_locally
    conda:
        MODEL_ENVIRONMENT
    resources:
        mem_mb=study.resources.decoding_memory_mb,
        runtime=120,
    params:
        command=study.command,
        spec=f"{ROOT}/specs/scores/{{path}}.json",
    shell:
        "{params.command} {params.spec:q} {threads}"
