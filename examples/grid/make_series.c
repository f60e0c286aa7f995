/* Writes a synthetic openPMD series for the other programs to read. */
#include "wave.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    const bool fortran = argc == 3 && strcmp(argv[2], "F") == 0;
    if (argc != 2 + fortran || argv[1][0] == '-') {
        fputs("usage: make_series OUT.h5 [F, for openPMD's dataOrder]\n", stderr);
        return 2;
    }
    const wave_options wave = {.step_count = 5, .shape = {45, 10, 31}, .fortran_order = fortran};
    return write_wave(argv[1], &wave) ? 0 : 1;
}
