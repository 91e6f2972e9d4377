// A progress bar on standard error. It shows only on a terminal, and only once work takes a while.
#pragma once

// `share` is from 0 to 1, or NaN if the end is unknown. It is cheap to call often.
void progress_show(double share, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Wipes the bar, as before other output. The next progress_show draws it again.
void progress_clear(void);
