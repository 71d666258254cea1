#include "base/cpu.h"

#include "base/settings.h"

bool cpu_use_avx2 = false;

static bool use_vector_code = true;

static void choose_code(bool wanted, void *extra)
{
#ifdef CPU_X86
    cpu_use_avx2 = wanted && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                   __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
#endif
}

void cpu_init(void)
{
    DefineCustomBoolVariable(
        "pgbloom.use_vector_code", "Uses the vector instructions that this CPU has.",
        "Results are the same either way; turn it off only to test the portable code.",
        &use_vector_code, true, PGC_USERSET, SETTING_FLAGS, NULL, choose_code, NULL);
}
