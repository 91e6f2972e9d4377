#include "proto/rpc/result.h"

const char *const result_state_names[] = {"warming_up", "learning",   "poorly_excited",
                                          "frozen",     "recovering", NULL};
const char *const result_flag_names[] = {"out_of_range", "spike", "after_gap", NULL};
const char *const result_output_suffixes[] = {"", "_pred", "_resid", "_sigma", NULL};
