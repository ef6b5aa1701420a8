// Marks a function that both the CPU and the GPU variants call.
#ifndef CTCC_ANYWHERE_H
#define CTCC_ANYWHERE_H

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

#endif
