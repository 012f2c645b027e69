// What auto's kernels share. PTX is an NVIDIA card's compute capability, through CUDA or OpenCL, and otherwise 0.

#if PTX >= 70
// `stream` loads a value of the matrix, and `stream4`, `stream2` and `stream1` an index of so many bytes.
// The matrix is read once, so it must not push x out of the first-level cache.
#define STREAM_AS(name, type, result, suffix, constraint)                                                \
    FUNCTION result name(GLOBAL const type* address) {                                                   \
        result value;                                                                                    \
        asm("ld.global.nc.L1::no_allocate." suffix " %0, [%1];" : "=" constraint(value) : "l"(address)); \
        return value;                                                                                    \
    }
#else
#define STREAM_AS(name, type, result, suffix, constraint) \
    FUNCTION result name(GLOBAL const type* address) { return *address; }
#endif
#if IS_COMPLEX
FUNCTION scalar stream(GLOBAL const scalar* address) {
#if PTX >= 70
    real parts[2];
#if REAL_BYTES == 8
    asm("ld.global.nc.L1::no_allocate.v2.f64 {%0, %1}, [%2];" : "=d"(parts[0]), "=d"(parts[1]) : "l"(address));
#else
    asm("ld.global.nc.L1::no_allocate.v2.f32 {%0, %1}, [%2];" : "=f"(parts[0]), "=f"(parts[1]) : "l"(address));
#endif
    return scalar_at(parts);
#else
    return *address;
#endif
}
#elif REAL_BYTES == 8
STREAM_AS(stream, double, double, "f64", "d")
#else
STREAM_AS(stream, float, float, "f32", "f")
#endif
STREAM_AS(stream4, uint, uint, "u32", "r")
STREAM_AS(stream2, unsigned short, uint, "u16", "r")
STREAM_AS(stream1, unsigned char, uint, "u8", "r")

// OpenCL's names for CUDA's functions on bits.
#ifdef __CUDACC__
#define popcount __popc
#define clz __clz
#define as_ulong __double_as_longlong
#define as_double __longlong_as_double
#define as_uint __float_as_uint
#define as_float __uint_as_float
#endif
#if REAL_BYTES == 8
#define BITS_OF as_ulong
#define REAL_OF as_double
#define MINUS_ZERO 0x8000000000000000
#else
#define BITS_OF as_uint
#define REAL_OF as_float
#define MINUS_ZERO 0x80000000
#endif

#define IS_PADDING(value) (BITS_OF(REAL_PART(value)) == MINUS_ZERO)

// Padding never enters a sum: zero times a NaN in x would spoil rows that do not use it.
#if IS_COMPLEX
#define ADD_UNLESS_PADDING(sum, value, element) if (!IS_PADDING(value)) add_product(sum, value, element)
#else  // the limits in auto.py were tuned with this form, and an `if` compiles to other code
#define ADD_UNLESS_PADDING(sum, value, element) *(sum) = IS_PADDING(value) ? *(sum) : fma(value, element, *(sum))
#endif
