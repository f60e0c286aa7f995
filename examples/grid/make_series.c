/* Writes a synthetic openPMD series for read_mesh to read. */
#include "wave.h"

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 2 || argv[1][0] == '-') {
        fputs("usage: make_series OUT.h5\n", stderr);
        return 2;
    }
    const wave_options wave = {.step_count = 5, .shape = {45, 10, 31}};
    return write_wave(argv[1], &wave) ? 0 : 1;
}
