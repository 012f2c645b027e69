// A thread for each row of a CSR matrix. The rows are sorted by length, so neighbouring threads finish together.
KERNEL void product(int rows, IN(int) order, IN(int) starts, IN(int) columns, IN(real) values, IN(real) x, OUT(real) y) {
    const int row = GLOBAL_ID;
    if (row >= rows) return;
    real sum = 0;
    for (int entry = starts[row]; entry < starts[row + 1]; ++entry) sum += values[entry] * x[columns[entry]];
    y[order[row]] = sum;
}
