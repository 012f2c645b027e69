# The usual SpMV suite (Williams and others, 2007), from the SuiteSparse Matrix Collection.
suites: spmv
matrices:
  - suitesparse:Williams/pdb1HYS
  - suitesparse:Williams/consph
  - suitesparse:Williams/cant
  - suitesparse:Boeing/pwtk
  - suitesparse:Bova/rma10
  - suitesparse:QCD/conf5_4-8x8-05
  - suitesparse:DNVS/shipsec1
  - suitesparse:Williams/mac_econ_fwd500
  - suitesparse:Williams/mc2depi
  - suitesparse:Williams/cop20k_A
  - suitesparse:Hamm/scircuit
  - suitesparse:Williams/webbase-1M
  - suitesparse:Mittelmann/rail4284
