/* Two OpenMP threads, of which the first has ten times the work. The other spins at the barrier if
 * OMP_WAIT_POLICY is active. Usage: uneven MILLISECONDS. Prints each one's seconds of work. */
#include "tests/targets/target.h"

static NOINLINE int64_t compute(int64_t ns)
{
    int64_t began_ns = now_ns();
    spin_until(began_ns + ns);
    return now_ns() - began_ns;
}

int main(int argc, char **argv)
{
    int64_t worked_ns[2] = {0};
    for (int64_t end_ns = now_ns() + argument(argc, argv, 1, 0) * MILLISECOND; now_ns() < end_ns;) {
#pragma omp parallel for num_threads(2) schedule(static)
        for (int i = 0; i < 2; i++)
            worked_ns[i] += compute((i ? 3 : 30) * MILLISECOND);
    }
    fprintf(stderr, "%f %f\n", (double)worked_ns[0] / 1e9, (double)worked_ns[1] / 1e9);
}
