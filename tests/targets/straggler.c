/* An MPI job in which every rank waits for its turn, but rank 2 is held up somewhere else. */
#include "tests/targets/target.h"

#include <mpi.h>

static NOINLINE void await_turn(void)
{
    usleep(100000);
    KEEP_FRAME();
}

static NOINLINE void load_input(void)
{
    usleep(99000); /* line: load */
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    int rank;
    int64_t began = now_ns();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Long enough to outweigh MPI's start, however slow the machine is. */
    long rounds = 10 + 2 * (now_ns() - began) / (100 * MILLISECOND);
    MPI_Bcast(&rounds, 1, MPI_LONG, 0, MPI_COMM_WORLD);
    for (long round = 0; round < rounds; round++) {
        if (rank == 2)
            load_input();
        else
            await_turn();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
