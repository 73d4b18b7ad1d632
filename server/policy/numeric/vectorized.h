#pragma once

// Marks a function whose `#pragma omp simd` loops run for each arm of each request. It is compiled
// a second time with AVX2, and the program picks one when it starts. No OpenMP threads are
// involved.
#if defined(__x86_64__) && !defined(__clang__)
#define BANDITD_VECTORIZED [[gnu::target_clones("avx2", "default")]]
#else
#define BANDITD_VECTORIZED
#endif
