// csr_scalar: one thread walks one row, so neighbouring threads read far apart.
KERNEL void csr_scalar(const int rows, IN(int) starts, IN(int) columns, IN(real) values, X_PARAMETER, OUT(real) y) {
    const uint row = GLOBAL_ID;
    if (row >= rows) return;
    real sum = 0;
    for (int entry = starts[row], end = starts[row + 1]; entry < end; ++entry) sum += values[entry] * X(columns[entry]);
    y[row] = sum;
}

// csr_vector: a team of TEAM threads reads one row side by side, then adds its sums up in local memory.
KERNEL void csr_vector(const int rows, IN(int) starts, IN(int) columns, IN(real) values, X_PARAMETER, OUT(real) y) {
    LOCAL real sums[GROUP];
    const uint id = LOCAL_ID, lane = id % TEAM, row = GROUP_ID * (GROUP / TEAM) + id / TEAM;
    real sum = 0;
    if (row < rows) {
        for (uint entry = starts[row] + lane, end = starts[row + 1]; entry < end; entry += TEAM)
            sum += values[entry] * X(columns[entry]);
    }
    sums[id] = sum;
#pragma unroll
    for (uint distance = TEAM / 2; distance > 0; distance /= 2) {
        TEAM_BARRIER();
        if (lane < distance) sums[id] += sums[id + distance];
    }
    if (lane == 0 && row < rows) y[row] = sums[id];
}
