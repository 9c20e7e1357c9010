FINE_TUNED_PATTERN = study.build_fine_tuned_pattern()


rule train:
    """Train one model, or one stage of a two-stage regime."""
    input:
        study.create_input_function("models"),
    output:
        multiext(f"{ROOT}/models/{{path}}/", *list_model_files(DEFAULT_BACKEND, trained=True)),
    log:
        f"{ROOT}/logs/models/{{path}}.log",
    wildcard_constraints:
        path=rf"(?![^/]+-[^/]+/pretrained/|{FINE_TUNED_PATTERN}).+",
    priority: study.resources.get_priority
    conda:
        MODEL_ENVIRONMENT
    threads: study.resources.get_training_threads
    resources:
        **study.resources.build_training_resources("train"),
    params:
        command=study.command,
        spec=f"{ROOT}/specs/models/{{path}}.json",
    shell:
        "{params.command} {params.spec:q} {threads}"


# The same job for a Hugging Face model, whose weights files have other names.
use rule train as fine_tune with:
    output:
        multiext(f"{ROOT}/models/{{path}}/", *list_model_files(HUGGINGFACE, trained=True)),
    wildcard_constraints:
        path=rf"(?:{FINE_TUNED_PATTERN}).+",
    resources:
        **study.resources.build_training_resources("fine_tune"),


for backend in BACKENDS:

    rule:
        """Import a model from the study's `pretrained` key."""
        name:
            "import_model" if backend == DEFAULT_BACKEND else f"import_{backend}"
        input:
            study.create_input_function("models"),
        output:
            multiext(f"{ROOT}/models/{{path}}/", *list_model_files(backend, trained=False)),
        log:
            f"{ROOT}/logs/models/{{path}}.log",
        wildcard_constraints:
            path=study.build_pretrained_pattern(backend),
        localrule: True
        conda:
            f"../envs/{HUGGINGFACE if backend == HUGGINGFACE else 'synthmt'}.yaml"
        params:
            command=study.command,
            spec=f"{ROOT}/specs/models/{{path}}.json",
        shell:
            "{params.command} {params.spec:q} {threads}"


rule models:
    """Stop after training, so that settings can be tuned on dev with no test score in sight."""
    input:
        [
            study.compiler.get_model_directory(model) / MANIFEST
            for model in study.compiler.plan.models
        ],
