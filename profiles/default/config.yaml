# Snakemake reads this on every call.
keep-going: true
quiet: [reason, host]
# matmark decides from the records what is out of date.
rerun-triggers: [mtime]
# Each call has a folder of its own and locks the card, so after a kill the same command resumes.
nolock: true
rerun-incomplete: true
