rule table:
    """Collect the scores, and test which gains are significant."""
    input:
        study.create_input_function("table"),
    output:
        multiext(f"{ROOT}/", "scores.tsv", "summary.md"),
        directory(f"{ROOT}/tables"),
    log:
        f"{ROOT}/logs/table.log",
    localrule: True
    conda:
        "../envs/synthmt.yaml"
    params:
        command=study.command,
        spec=f"{ROOT}/specs/table.json",
    shell:
        "{params.command} {params.spec:q} {threads}"


rule report:
    """Write the one-file report, and its figures as PDFs."""
    input:
        study.create_input_function("report"),
    output:
        f"{ROOT}/report.html",
        directory(f"{ROOT}/figures"),
    log:
        f"{ROOT}/logs/report.log",
    localrule: True
    conda:
        "../envs/synthmt.yaml"
    params:
        command=study.command,
        spec=f"{ROOT}/specs/report.json",
    shell:
        "{params.command} {params.spec:q} {threads}"
