# Snakemake reads this on every call.
keep-going: true
logger: matmark # one line for each job; --verbose shows everything
quiet: [reason, host]
# matmark decides from the records what is out of date.
rerun-triggers: [mtime]
# Jobs lock the card and only ever append records, so calls can share a folder, and after a kill the same command resumes.
nolock: true
rerun-incomplete: true
