# Snakemake finds this profile through the link `profiles` beside the Snakefile.

# mvpipe locks each results folder itself, with locks that die with their process.
nolock: true
rerun-incomplete: true
# Solving for the best order of jobs takes longer than most of them run.
scheduler: greedy
