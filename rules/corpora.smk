rule fetch:
    """Download the sources that are not local files."""
    input:
        study.create_input_function("fetch"),
    output:
        f"{ROOT}/corpora/fetched",
    log:
        f"{ROOT}/logs/fetch.log",
    localrule: True
    conda:
        "../envs/synthmt.yaml"
    params:
        command=study.command,
        spec=f"{ROOT}/specs/fetch.json",
    shell:
        "{params.command} {params.spec:q} {threads}"


rule clean:
    """Read, normalise and filter every corpus."""
    input:
        study.create_input_function("clean"),
    output:
        study.compiler.compile_job("clean").outputs,
    log:
        f"{ROOT}/logs/clean.log",
    conda:
        "../envs/synthmt.yaml"
    threads: 16
    resources:
        mem_mb=8000,
        runtime=120,
    params:
        command=study.command,
        spec=f"{ROOT}/specs/clean.json",
    shell:
        "{params.command} {params.spec:q} {threads}"


rule check:
    """Check ratios, settings, programs and pretrained models before any training."""
    input:
        study.create_input_function("check"),
    output:
        f"{ROOT}/corpora/checked",
    log:
        f"{ROOT}/logs/check.log",
    localrule: True
    conda:
        MODEL_ENVIRONMENT
    threads: 16
    params:
        command=study.command,
        spec=f"{ROOT}/specs/check.json",
    shell:
        "{params.command} {params.spec:q} {threads}"


rule corpora:
    """Stop after cleaning, and show sample pairs and the counts."""
    input:
        study.list_cleaned_files,
