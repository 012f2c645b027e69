"""From settings to jobs, on this machine or a cluster; carrying a job out; and judging the whole run."""
