"""Any mix of loggers' habits gives back the values that were written."""

import random

import pytest

from narxctl import Narxctl

NAMES = ["Speed", "Oil temp", "CH1", "p_in", "Flow"]
PREAMBLES = ["Logger v2.1", "Date{s}2024-01-31", "Rate{s}100", "Gain{s}2{s}10{s}5", "", "=====",
             "Operator: A. N. Other", "# channels: 3", "Range{s}-10{s}10", "Serial no. 123456"]
FOOTERS = ["End of data", "Mean{s}1{s}2{s}3", "", "# done", "{s}{s}", "Stopped at 13:05:09"]
STAMPS = [lambda t: f"{t}", lambda t: f"2024-01-31T13:{t // 60:02}:{t % 60:02}",
          lambda t: f"13:{t // 60:02}:{t % 60:02}", lambda t: f"run{t}"]


def make_file(rng):
    """Returns the text, the wanted columns, and their values."""
    separator = rng.choice([",", ", ", ";", "\t", " | ", "   "])
    blanks = separator.isspace() and separator != "\t"
    mark = rng.choice(".,") if "," not in separator else "."
    spelling = rng.choice(["{:.2f}", "{:.5e}", "{:+.4f}", "{:.0f}"])
    names, stamp = rng.sample(NAMES, rng.randint(2, 5)), rng.choice([None, *STAMPS])
    quote = rng.choice(['"', "", ""])
    ending = "" if blanks else rng.choice(["", separator])

    def line(first, cells):
        return separator.join(f"{quote}{c}{quote}" for c in [first] * bool(stamp) + cells) + ending

    rows = [[spelling.format(rng.gauss(0, 50)) for _ in names]
            for _ in range(rng.choice([4, 30, 400]))]
    for row in rows[1:-1]:
        if rng.random() < 0.1:
            row[rng.randrange(len(names))] = rng.choice(["NaN", "n/a", "-"] + [""] * (not blanks))
    lines = [each.format(s=separator) for each in rng.sample(PREAMBLES, rng.randint(0, 6))]
    lines.append(line("Time", [name + rng.choice(["", " (V)", " [bar]"]) for name in names]))
    lines += [line("s", [rng.choice(["V", "degC", "[m/s]"]) for _ in names])] * rng.randint(0, 1)
    lines += [line(stamp and stamp(t), [cell.replace(".", mark) for cell in row])
              for t, row in enumerate(rows)]
    # Between blanks, prose may pass for a row that starts with text.
    footers = FOOTERS if stamp is not STAMPS[-1] else FOOTERS[1:5]
    lines += [each.format(s=separator) for each in rng.sample(footers, rng.randint(0, 3))]
    picked, by_name = rng.sample(range(len(names)), rng.randint(1, 2)), rng.random() < 0.7
    return (rng.choice(["\n", "\r\n"]).join(lines),
            [names[i].lower() if by_name else str(i + 1 + bool(stamp)) for i in picked],
            [[float(row[i]) if row[i][-1:].isdigit() else None for i in picked] for row in rows])


@pytest.mark.parametrize("seed", range(4))
def test_a_random_loggers_file_is_read_whole(tmp_path, seed):
    ctl, rng = Narxctl(tmp_path), random.Random(seed)
    for _ in range(15):
        text, wanted, values = make_file(rng)
        (tmp_path / "log.txt").write_bytes(text.encode())
        ctl("identify", "log.txt", "--outputs", ",".join(wanted), "--lags", "1,0,0", "--out", "out")
        read = [list(row.values())[1:-1:4] for row in ctl.read("out")]
        assert [[float(cell) if cell else None for cell in row] for row in read] == values, text
