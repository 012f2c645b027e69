# The experiment of the GTX TITAN, 680 and 580 logs.
suites: spmv
precisions: double
matrices: suitesparse:Boeing/pwtk
