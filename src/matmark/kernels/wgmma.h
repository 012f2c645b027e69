// Hopper's matrix instruction: four warps multiply 64 rows by 2 SUMS columns, 32 bytes deep, from shared memory.
// The launcher defines SUMS, their type SUM with its constraint SUM_IS, and the instruction's FORMAT and FLAGS.

// A matrix with the 128-byte swizzle, whose groups of eight rows are 1024 bytes apart.
FUNCTION unsigned long long descriptor(const uint address, const uint bytes_between_boxes = 16) {
    return (address & 0x3FFFF) >> 4 | bytes_between_boxes >> 4 << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

#define SUMS_4(i) SUM_IS(d[i]), SUM_IS(d[i + 1]), SUM_IS(d[i + 2]), SUM_IS(d[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)
#define FIRST_REGISTERS \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, " \
    "%24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, " \
    "%46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
#define MORE_REGISTERS \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, " \
    "%86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, " \
    "%106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, " \
    "%124, %125, %126, %127 "
#if SUMS == 128
#define ALL_SUMS SUMS_64(0), SUMS_64(64)
#define ADDS "%130"
#define OPERANDS "{" FIRST_REGISTERS ", " MORE_REGISTERS "}, %128, %129"
#else
#define ALL_SUMS SUMS_64(0)
#define ADDS "%66"
#define OPERANDS "{" FIRST_REGISTERS "}, %64, %65"
#endif

// Added to `d`, or replacing it. Of a warp's 16 rows, d[4 i + 2 h + j] is row lane / 4 + 8 h, column 8 i + 2 (lane % 4) + j.
FUNCTION void multiply(SUM (&d)[SUMS], const unsigned long long a, const unsigned long long b, const int adds) {
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, " ADDS ", 0;"
                 "wgmma.mma_async.sync.aligned." FORMAT " " OPERANDS ", adds" FLAGS "; }"
                 : ALL_SUMS : "l"(a), "l"(b), "r"(adds));
}

FUNCTION void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

// Closes a batch of products, and waits for the batch before it.
FUNCTION void await_earlier_products() {
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

FUNCTION void await_products(SUM (&d)[SUMS]) {
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : ALL_SUMS :: "memory");
}
