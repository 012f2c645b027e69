// Maps one kernel source onto CUDA and OpenCL. The launcher defines REAL_BYTES.

#ifdef __CUDACC__
#define KERNEL extern "C" __global__
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define LOCAL __shared__
#define RESTRICT __restrict__
#define LOCAL_ID threadIdx.x
#define GROUP_ID blockIdx.x
#define GLOBAL_ID (blockIdx.x * blockDim.x + threadIdx.x)
// Orders local memory among 32 adjacent threads. Every thread of the group must reach it, as OpenCL demands.
#define TEAM_BARRIER() __syncwarp()
typedef unsigned int uint;
#else
#define KERNEL kernel
#define FUNCTION static inline
#define GLOBAL global
#define LOCAL local
#define RESTRICT restrict
#define LOCAL_ID ((uint)get_local_id(0))
#define GROUP_ID ((uint)get_group_id(0))
#define GLOBAL_ID ((uint)get_global_id(0))
#define TEAM_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#if REAL_BYTES == 8
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#elif REAL_BYTES == 2
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
#endif

#if REAL_BYTES == 8
#define REAL double
#elif REAL_BYTES == 4
#define REAL float
#else
#define REAL half
#endif
#if REAL_BYTES > 2 || !defined(__CUDACC__)
typedef REAL real;
#endif

#define IN(type) GLOBAL const type* RESTRICT
#define OUT(type) GLOBAL type* RESTRICT
#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)
