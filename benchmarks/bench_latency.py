"""The start-up latency of interactive commands: the minimum of three runs."""

from timing import REPOSITORY, time_script


def run_benchmark(options):
    time_script(
        "synthmt init .; mkdir -p data/um-pcorpus; touch data/um-pcorpus/{train,dev}.{pt,zh}"
    )
    santos = f"--configfile {REPOSITORY}/config/santos-pt-zh.yaml --config 'seeds=[1,2,3]'"
    commands = {
        "`synthmt --help`": "synthmt --help",
        "Dry run of Santos's study with 3 seeds": f"rm -rf results; snakemake --dry-run {santos}",
    }
    for label, command in commands.items():
        yield label, str(min(time_script(command) for _ in range(3))), "", ""
