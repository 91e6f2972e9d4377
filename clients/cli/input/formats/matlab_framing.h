// The framing of MATLAB's files, after MathWorks' "MAT-File Format". libmatio reads what is inside.
#pragma once

#include "clients/cli/input/formats/binary.h"

enum matlab_version { MATLAB_NONE, MATLAB_4, MATLAB_5, MATLAB_7_3 };

// By a file's first bytes. MATLAB's -v6 and -v7 are of level 5.
enum matlab_version matlab_version(struct span start);

// libmatio takes a damaged variable for a sound one, and a cut for the end. It also holds all of a
// compressed struct in memory. So this checks a file of level 4 or 5, and for level 5 copies it to
// `plain` with nothing compressed. Objects are left out.
bool matlab_unpack(struct binary_file *binary, enum matlab_version version, FILE *plain,
                   struct error *error);

// `kind` is MATLAB's name for the class, or NULL.
void matlab_leave_out(struct binary_file *binary, const char *name, const char *kind);
