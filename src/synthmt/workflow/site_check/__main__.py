"""The command of the check's Slurm job: `python -m synthmt.workflow.site_check DIRECTORY`."""

import sys
from pathlib import Path

from synthmt.storage.files import write_lines
from synthmt.workflow.site_check.cluster import RESULTS_FILE, SETTINGS_FILE
from synthmt.workflow.site_check.machine import check_machine
from synthmt.workflow.site_check.results import CheckSettings


def main(directory: Path) -> None:
    """Check this machine with the settings in `directory`, and write the results there."""
    settings = CheckSettings.model_validate_json((directory / SETTINGS_FILE).read_bytes())
    results = list(check_machine(settings, directory))
    write_lines(directory / RESULTS_FILE, (result.model_dump_json() for result in results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
