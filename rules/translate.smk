rule translate:
    """Translate one shard of the monolingual text."""
    input:
        study.create_input_function("shards"),
    output:
        multiext(f"{ROOT}/shards/{{path}}", ".tsv", ".json"),
    log:
        f"{ROOT}/logs/shards/{{path}}.log",
    priority: 50
    conda:
        MODEL_ENVIRONMENT
    threads: study.resources.get_shard_threads
    resources:
        gpu=min(1, study.resources.training_gpus),
        mem_mb=study.resources.decoding_memory_mb,
        runtime=120,
        slurm_extra=study.resources.create_dependency_function("translate"),
    params:
        command=study.command,
        spec=f"{ROOT}/specs/shards/{{path}}.json",
    shell:
        "{params.command} {params.spec:q} {threads}"


rule join:
    """Merge and filter shards, in order, into the synthetic set of one ratio."""
    input:
        study.create_input_function("synthetic"),
    output:
        [f"{ROOT}/synthetic/{{path}}/pairs.{code}" for code in study.study.corpora.languages],
        f"{ROOT}/synthetic/{{path}}/manifest.json",
    log:
        f"{ROOT}/logs/synthetic/{{path}}.log",
    priority: 50
    localrule: study.resources.joins_locally
    conda:
        "../envs/synthmt.yaml"
    resources:
        runtime=120,
    params:
        command=study.command,
        spec=f"{ROOT}/specs/synthetic/{{path}}.json",
    shell:
        "{params.command} {params.spec:q} {threads}"
