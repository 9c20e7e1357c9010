# Both wait for the finished study, so that nothing it still needs can look unused.


rule unused:
    """List what the study no longer refers to."""
    input:
        study.create_input_function("unused"),
        results=RESULTS,
    log:
        f"{ROOT}/logs/unused.log",
    localrule: True
    conda:
        "../envs/synthmt.yaml"
    params:
        command=study.command,
        spec=f"{ROOT}/specs/unused.json",
    shell:
        "{params.command} {params.spec:q} {threads}"


use rule unused as prune with:
    input:
        study.create_input_function("prune"),
        results=RESULTS,
    log:
        f"{ROOT}/logs/prune.log",
    params:
        command=study.command,
        spec=f"{ROOT}/specs/prune.json",
