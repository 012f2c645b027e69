// Doubles 16 floats. OpenCL passes them to its built-in functions as one vector, which a compiler that does not know
// the processor gets wrong.

KERNEL void twice(IN(float) source, OUT(float) target) {
#ifdef __CUDACC__
    for (int lane = 0; lane < 16; ++lane) target[lane] = 2 * source[lane];
#else
    const float16 values = vload16(0, source);
    vstore16(fma(values, (float16)(1), values), 0, target);
#endif
}
