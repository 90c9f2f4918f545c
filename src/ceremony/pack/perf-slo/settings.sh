# The command line to time, from the project's folder.
COMMAND=
# The most that it may take.
MILLISECONDS=
# The share of runs that must be within that.
PERCENTILE=99
# Timed runs, which follow one that is not. All must fit in the suite's `timeout`.
RUNS=100
