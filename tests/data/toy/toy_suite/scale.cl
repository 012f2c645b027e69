KERNEL void scale(IN(real) x, OUT(real) y) { y[GLOBAL_ID] = 3 * x[GLOBAL_ID]; }
