/* modsel-mpi: all processes run the same command and share its work. Only rank 0 prints. */
#include "cli.h"
#include "pool.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

static bool reads_standard_input(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        size_t length = strlen(argv[i]);
        /* Also as --test=- or --models pysr:- */
        if (length > 0 && argv[i][length - 1] == '-' &&
            (length == 1 || strchr("=:", argv[i][length - 2])))
            return true;
    }
    return false;
}

static int run(pool *processes, int argc, char **argv)
{
    bool is_root = processes->rank == 0;
    if (processes->size == 1)
        return cli_run(argc, argv, NULL);
    if (reads_standard_input(argc, argv)) {
        if (is_root)
            fputs("modsel: standard input reaches only one process; give a file\n", stderr);
        return CLI_USAGE;
    }
    const modsel_executor executor = pool_executor(processes);
    int status = cli_run(argc, argv, &(cli_host){&executor, processes, !is_root});
    if (is_root && processes->failed_rank >= 0)
        fprintf(stderr,
                "modsel: rank %d stopped early; check that every machine has the same input files "
                "and enough memory\n",
                processes->failed_rank);
    return status;
}

int main(int argc, char **argv)
{
    int threading = MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
    pool processes;
    if (threading < MPI_THREAD_SERIALIZED || !pool_join(&processes)) {
        fprintf(stderr, "modsel: %s\n",
                threading < MPI_THREAD_SERIALIZED ? "this MPI was built without thread support"
                                                  : "out of memory");
        MPI_Abort(MPI_COMM_WORLD, CLI_FAILURE);
        return CLI_FAILURE;
    }
    int status = run(&processes, argc, argv);
    pool_leave(&processes);
    MPI_Finalize();
    /* A launcher kills the job at the first failure, perhaps before rank 0 has said why. */
    return processes.rank == 0 ? status : CLI_SUCCESS;
}
