# snakemake --profile workflow/profiles/slurm, or bencox run --profile slurm. See docs/running.md.
executor: slurm
jobs: 100
cores: 8 # the most that one job, or one group of small jobs, asks for
local-cores: 1 # for the download and the compiler, on the login node
retries: 2 # memory and runtime grow with each attempt
latency-wait: 60
keep-going: true
slurm-init-seconds-before-status-checks: 10

# Each rule sets its own mem_mb and runtime. Do not set mem_mb_per_cpu here: it would override them.
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# On a cluster without accounting:
# slurm-status-command: squeue
# slurm-no-account: true
