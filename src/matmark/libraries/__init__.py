"""Launchers of the peers: cuBLAS, cuSPARSE, CLBlast, NumPy and SciPy. `library` names the version in use."""
