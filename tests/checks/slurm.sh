#!/usr/bin/env bash
# ./run check-slurm: the demo through the Slurm profile, on a private one-node cluster on loopback,
# must give the same tables as a local run. Needs root, and Debian's slurm-wlm and munge.
set -euo pipefail
for tool in munged slurmctld slurmd; do
  command -v $tool >/dev/null || { echo "Needs $tool: apt-get install slurm-wlm munge" >&2; exit 1; }
done
[ "$(id -u)" = 0 ] || { echo "Needs root, to start slurmd." >&2; exit 1; }

scratch=$(mktemp -d)
chmod 755 "$scratch"
mkdir "$scratch"/{bin,state,spool,local,cluster}
daemons=()
stop() {
  local status=$?
  scancel --user root 2>/dev/null || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  if [ $status = 0 ]; then rm -rf "$scratch"; else echo "Failed. The logs are in $scratch." >&2; fi
}
trap stop EXIT

export SLURM_CONF=$scratch/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=bencox
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MpiDefault=none
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

# The executor's job step drops SLURM_CONF, which a cluster outside /etc needs.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$scratch/bin/srun"
chmod +x "$scratch/bin/srun"
export PATH=$scratch/bin:$PATH

(umask 077 && head -c 256 /dev/urandom >"$scratch/munge.key")
munged --foreground --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
  --pid-file "$scratch/munge.pid" --seed-file "$scratch/munge.seed" >"$scratch/munged.log" 2>&1 &
daemons+=($!)
sleep 1
slurmctld -D >"$scratch/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N localhost >"$scratch/slurmd.log" 2>&1 &
daemons+=($!)
timeout 60 bash -c 'until sinfo --noheader --format %T | grep -qx idle; do sleep 1; done'

bencox run demo --directory "$scratch/local" --quiet all
bencox run demo --directory "$scratch/cluster" --profile slurm --slurm-status-command squeue \
  --slurm-no-account --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2
diff --recursive --exclude sampling.tsv "$scratch"/{local,cluster}/results/demo/tables
submitted=$(grep -c _slurm_rpc_submit_batch_job "$scratch/slurmctld.log")
echo "The demo ran as $submitted Slurm jobs, and gave the same tables as a local run."
