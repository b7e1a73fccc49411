/* Selects the kernels for this processor, and applies single kernels outside a tape. */
#include "expr/evaluate.h"
#include "expr/kernels/kernels.h"
#include "numeric/voigt.h"

#include <math.h>
#include <string.h>

const ms_kernels *ms_kernels_at(size_t index)
{
    const ms_kernels *sets[3];
    size_t count = 0;
#ifdef MODSEL_X86_KERNELS
    if (__builtin_cpu_supports("avx512f"))
        sets[count++] = &ms_kernels_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        sets[count++] = &ms_kernels_avx2;
#endif
    sets[count++] = &ms_kernels_portable;
    return index < count ? sets[index] : NULL;
}

void ms_kernels_map(ms_op op, size_t count, const double *x, double *out)
{
    const ms_kernel kernel = ms_kernels_at(0)->ops[op].value;
    const ms_instruction step = {.a = {1, -1}};
    size_t whole = count / MS_LANES * MS_LANES;
    double rest[MS_LANES] = {0};
    if (whole > 0)
        kernel(&step, (double *const[]){out, (double *)x}, whole);
    if (whole == count)
        return;
    memcpy(rest, x + whole, (count - whole) * sizeof *x);
    kernel(&step, (double *const[]){rest, rest}, count - whole);
    memcpy(out + whole, rest, (count - whole) * sizeof *x);
}

double ms_kernels_apply(const ms_kernels *kernels, ms_op op, double a, double b)
{
    double lanes[2][MS_LANES];
    for (size_t i = 0; i < MS_LANES; i++) {
        lanes[0][i] = a;
        lanes[1][i] = b;
    }
    double *slots[] = {lanes[0], lanes[1]};
    kernels->ops[op].value(&(ms_instruction){.b.slot = 1}, slots, 1);
    return lanes[0][0];
}

double ms_apply_ternary(ms_op op, double a, double b, double c)
{
    if (op == MS_OP_VOIGT)
        return ms_voigt_at(a, fabs(b), fabs(c)).value;
    return isnan(a) ? a : a != 0 ? b : c;
}

const char *ms_kernels_name(void)
{
    return ms_kernels_at(0)->name;
}
