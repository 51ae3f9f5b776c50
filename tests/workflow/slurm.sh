#!/usr/bin/env bash
# Usage: slurm.sh FOLDER COMMAND...
# Runs the command beside a one-node Slurm whose files are in FOLDER. All of it lives in network
# and process namespaces of its own, so it can reach nothing else and cannot outlive the command.
set -euo pipefail
if [ $$ != 1 ]; then
    exec unshare --net --pid --uts --fork --kill-child --mount-proc bash "$0" "$@"
fi
home=$1
shift

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # names resolve only if there is an address besides 127.0.0.1

mkdir -p "$home"/{bin,state,spool}
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$home/jobs.txt
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 RealMemory=32000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF

# Snakemake's job-step plugin drops SLURM_CONF before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$home/bin/srun"
chmod +x "$home/bin/srun"
export PATH=$home/bin:$PATH

mungekey --create --keyfile "$home/munge.key"
munged --force --socket "$home/munge.socket" --key-file "$home/munge.key" \
    --pid-file "$home/munge.pid" --seed-file "$home/munge.seed" --log-file "$home/munge.log"
slurmctld
slurmd
timeout 60 sh -c 'until sinfo --noheader --format %T | grep -qx idle; do sleep 0.5; done'
"$@"
