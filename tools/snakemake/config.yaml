# Runs a Snakemake workflow on bobbin, which must be on PATH:
#   snakemake --profile THIS-FOLDER
# Snakemake looks for the four programs beside this file.
executor: cluster-generic
cluster-generic-submit-cmd: bobbin_submit.py
cluster-generic-status-cmd: bobbin_status.py
cluster-generic-cancel-cmd: bobbin-cancel
cluster-generic-cancel-nargs: 1000
cluster-generic-sidecar-cmd: bobbin_sidecar.py

# Otherwise Snakemake guesses 1000 MB for a rule that names no memory, and bobbin would enforce that.
default-resources:
  mem_mb: 0

# So many may be in bobbin's queue, which decides how many run.
jobs: 1000
# The defaults spare a busy cluster. bobbin answers in milliseconds.
seconds-between-status-checks: 1
max-status-checks-per-second: 100
max-jobs-per-timespan: 100/1s
