/* The portable kernels: two lanes, as on every 64-bit processor, and the C library's functions. */
#include "expr/kernels/kernels.h"

#define KERNELS ms_kernels_portable
#define KERNELS_NAME "portable"
#define WIDTH 2
#define MATH(name, x) each_lane(name, x)
#define POW(x, y) ((vector){pow((x)[0], (y)[0]), pow((x)[1], (y)[1])})
#define SQRT(x) each_lane(sqrt, x)
#define FLOOR(x) each_lane(floor, x)
#define ROUND(x) each_lane(nearbyint, x)
#define MULTIPLY_ADD(x, y, z) ((x) * (y) + (z))
#define NARROW(x) (x)
#define ALL(mask) ((mask)[0] && (mask)[1])

#include "expr/kernels/template.inc"
