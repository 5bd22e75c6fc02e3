#!/bin/bash
# From the workspace, on a disk that all nodes share: sbatch pretrain/cluster.sbatch bo-base
# Run `make crawl tokenize NAME=...` first, where there is a network. Submit it again to go on.
#SBATCH --job-name=xylograph
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=24:00:00
# Five minutes before the limit, every rank gets SIGTERM and the run saves a checkpoint.
#SBATCH --signal=TERM@300
set -euo pipefail

name=${1:-bo-base}
MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_ADDR HF_HUB_OFFLINE=1
srun --kill-on-bad-exit .venv/bin/xylograph pretrain "pretrain/$name.toml" \
  --zero 1 --checkpoint-seconds 900 --out "runs/$name/pretrain" "${@:2}"
