#include "proto/table/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/base/random.h"
#include "tests/unit/suite.h"

// All that a reader gave, as text: "[unit] " for each column that has one, rows such as "1,2 ",
// "@time " after a row, "column@time=value " for an entry, "gap ", a letter and a line number for
// each notice, and "error: ..." at the end.
struct reading {
    char names[64];
    const char *wanted[4];
    struct table_options options;
    struct table *table;
    struct error error;
    char log[4096];
};

#define LOG(reading, ...)                                                                          \
    snprintf((reading)->log + strlen((reading)->log),                                              \
             sizeof(reading)->log - strlen((reading)->log), __VA_ARGS__)

static bool log_begin(void *context, const struct table_column *columns, struct error *error)
{
    (void)error;
    struct reading *reading = context;
    for (size_t i = 0; i < reading->options.count; i++)
        if (*columns[i].unit)
            LOG(reading, "[%s] ", columns[i].unit);
    return true;
}

static bool log_row(void *context, const double *values, struct error *error)
{
    (void)error;
    struct reading *reading = context;
    for (size_t i = 0; i < reading->options.count; i++)
        LOG(reading, "%.13g%c", values[i], i + 1 < reading->options.count ? ',' : ' ');
    if (!isnan(values[reading->options.count]) && reading->options.find_time)
        LOG(reading, "@%.13g ", values[reading->options.count]);
    return true;
}

static bool log_entry(void *context, const struct table_entry *entry, struct error *error)
{
    (void)error;
    LOG((struct reading *)context, "%s%zu@%.13g=%g ", entry->first ? "+" : "", entry->column,
        entry->time, entry->value);
    return true;
}

static bool log_gap(void *context, struct error *error)
{
    (void)error;
    LOG((struct reading *)context, "gap ");
    return true;
}

static void log_notice(void *context, const struct table_notice *notice)
{
    LOG((struct reading *)context, "%c%d ", "PNLC"[notice->problem], (int)notice -> line);
}

static void start(struct reading *reading, const char *names, struct table_options options)
{
    *reading = (struct reading){.options = options};
    snprintf(reading->names, sizeof reading->names, "%s", names);
    for (char *rest = reading->names; rest;)
        reading->wanted[reading->options.count++] = strsep(&rest, "+");
    reading->options.names = reading->wanted;
    reading->table = table_new(
        &reading->options, &(struct table_handler){log_begin, log_row, log_gap, log_notice, reading,
                                                   options.find_time ? log_entry : NULL});
}

static void read_in_pieces(struct reading *reading, const char *text, size_t size, size_t piece)
{
    bool well = true;
    for (size_t at = 0; well && at < size; at += piece)
        well = table_push(reading->table, text + at, MIN(piece, size - at), &reading->error);
    if (!well || !table_finish(reading->table, &reading->error))
        LOG(reading, "error: %s", reading->error.text);
    table_free(reading->table);
}

struct example {
    const char *text, *names, *log; // an error need only start as given
    struct table_options options;
};

static void expect(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < 2 * count; i++) {
        const struct example *example = &examples[i / 2];
        struct reading reading;
        start(&reading, example->names, example->options);
        read_in_pieces(&reading, example->text, strlen(example->text), i % 2 ? 1 : 1 << 20);
        size_t length = strlen(example->log) + !strstr(example->log, "error");
        ck_assert_msg(strncmp(reading.log, example->log, length) == 0, "\n%s\ngave  %s\nnot   %s",
                      example->text, reading.log, example->log);
    }
}

#define EXPECT(...)                                                                                \
    static const struct example examples[] = {__VA_ARGS__};                                        \
    expect(examples, sizeof examples / sizeof *examples)

// clang-format off
START_TEST(finds_the_separator)
{
    EXPECT({"u,y\n1.5,2\n3,4.5", "u+y", "1.5,2 3,4.5 "},
           {"\xef\xbb\xbfu;y\r\n1,5;2\r\n3;4,5\r\n", "u+y", "1.5,2 3,4.5 "},
           {"u\ty\t\r1,5\t2\t\r3\t4,5\t\r", "y+u", "2,1.5 4.5,3 "},
           {"  1,5   2\n  3   4,5\n", "1+2", "1.5,2 3,4.5 "},
           {"1,5;2,5\n3,5;4,5\n", "1+2", "1.5,2.5 3.5,4.5 "},
           {"1,5\n3,4\n", "1+2", "1,5 3,4 "},
           {"y\n1,5\n3,4\n", "y", "1.5 3.4 "},
           {"Flow rate\n1\n\"\"\n2\n", "flow rate", "1 nan 2 "},
           {"u, y\n1,\t2\n", "u+y", "1,2 "},
           {"u | y\n1 | 2\n", "u+y", "1,2 "},
           {"\"a, b\",\"say \"\"y\"\"\"\n\"1,5\",\"2\"\n", "a, b+say \"y\"", "1.5,2 "},
           {"step\tu\nrun 1\t2\nrun 2\t3\n", "2", "2 3 "},
           {"u,y,note\n1,2,a; b\n3,4,c, d\n", "u+y", "1,2 3,4 "});
}
END_TEST

START_TEST(finds_the_header_and_units)
{
    EXPECT({"Rig 4\n\nRate,100\nt,U (V),y [rpm]\n0,1,2\n", "u+y", "P1 P3 [V] [rpm] 1,2 "},
           {"X,CH1,CH2,Start,Step,\nIndex,Volt,Volt,-1e-3,2e-6\n0,1,2,\n1,3,4,\n", "ch1+3", "[Volt] [Volt] 1,2 3,4 "},
           {"axis,1,2\nsecond,Volt,Volt\n+0E+0,+1E+0,+2E+0\n", "2", "[Volt] 2 "},
           {"Count\t2\t2\nY_Unit\tN\tg\n*End*\t\t\nX\tu\ty\tComment\n\t1\t2\thello\n\t3\t4\n", "2+3", "P1 P3 [N] [g] 1,2 3,4 "},
           {"\"TOA5\",\"s\"\n\"TS\",\"u\",\"y\"\n\"\",\"mV\",\"C\"\n\"\",\"Avg\",\"Smp\"\n\"2024-01-02 10:00:00\",1,\"NAN\"\n", "u+y", "P1 P4 [mV] [C] 1,nan "},
           {"Length,3,,0.1,5,\nSource,CH1,,0.2,6,\n,,,0.3,7,\n", "4+5", "0.1,5 0.2,6 0.3,7 "},
           {"# made by a script\n# t (s) u y\n0 1 2\n", "t+y", "P1 [s] 0,2 "},
           {"#\tu\ty\n1\t2\n", "u+y", "1,2 "},
           {"#,u,y\n7,1,2\n", "u+y", "1,2 "},
           {"% u y\n1.5,2.5\n", "u+y", "1.5,2.5 "},
           {"Heater power  Oven heat\n1 2\n", "oven heat", "2 "},
           {"u,y\n-,--\n1,2\n-,-\n3,4\n", "u+y", "P2 1,2 nan,nan 3,4 "},
           {"Trace,u,y\nSize,2,2\nOffset,0,0\n,1,2\n,3,4\n", "u+y", "P2 P3 1,2 3,4 "},
           {"stamp u y\n2024-01-02 10:00:00 1 2\n", "u+y", "1,2 "},
           {"rig state by u y\nA run me 1 2\n", "u+y", "1,2 "},
           {"Gain,2,5\nRange,0,9\nrig,u,y\nA,1,2\nA,3,4\n", "2+3", "P1 P2 1,2 3,4 "},
           {"in,out\nu,y\n1,2\n", "u+y", "P1 1,2 "},
           {"2,1000\nu,y\n1,2\n3,4\n", "1+2", "P1 1,2 3,4 "},
           {"t,u\nScale,10\n0,1\n", "u", "P2 1 "},
           {"\"u\n(V)\",y\n1,2\n", "u+y", "[V] 1,2 "},
           {"Au\xdf" "en [\xb0" "C];y\n1;2\n", "außen", "[\ufffdC] 1 "},
           {"ÖL,x\xed\xa0\x80 (\xf4\x90\x80\x80)\n1,2\n", "öl+2", "[\ufffd\ufffd\ufffd\ufffd] 1,2 "},
           {"T,t\n1,2\n", "t", "2 "},
           {"T (in),T (out)\n1,2\n", "T", "error: \"T\" could be column 1 (\"T (in)\") or column 2"},
           {"u,y\n1,2\n", "z", "error: no column is named \"z\"; the columns are \"u\", \"y\""},
           {"u,y\n1,2\n", "u+1", "error: \"u\" and \"1\" are both column 1"},
           {"1,2\n", "3", "error: there is no column 3"},
           {"u,y\n", "y", "error: no rows of numbers"},
           {"\n", "y", "error: it is empty"});
}
END_TEST

START_TEST(never_shifts_a_column)
{
    EXPECT({"u,y\n1,5,2,5\n3,5,4,5\n", "u+y", "error: no column is named \"u\": no header lines up"},
           {"u y\n\"a\" 1 2\n\"b\" 3 4\n", "u+y", "error: no column is named \"u\": no header lines up"},
           {"u,y\n1,2\n3,4,5\n6\n7,8\n9,0\n", "u+y", "1,2 L3 L4 nan,nan nan,nan 7,8 9,0 "},
           {"t u y\n0 1 2\n1 3\n2 5 6\n", "u", "1 L3 nan 5 "},
           {"u,y,note\n1,2,ok\n3,5,4,ok\n5,6,ok\n", "y", "2 L3 nan 6 "},
           {"u,y\n1,2\n3,4", "y", "2 L3 ", {.cut_end = true}},
           {"u,y\n1,2\n3,4\n5", "u", "1 3 L4 "});
}
END_TEST

START_TEST(tells_missing_samples_from_other_lines)
{
    EXPECT({"u,y\n1,2\n\n  \n,\n3,\nnan,#N/A\n5,+9.9E+37\n,\n,\n", "u+y", "1,2 nan,nan 3,nan nan,nan 5,nan N9 "},
           {"u,y\n,2\n-,-inf\n3,4\n", "u+y", "nan,2 nan,nan 3,4 "},
           {"u,y\n1,about 2\n3,4\n5,(6)\n7,8\n", "u+y", "C2 1,nan 3,4 C4 5,nan 7,8 "},
           {"u,y\n1,2\nERR,2\n3,4\n", "u+y", "1,2 L3 nan,nan 3,4 "},
           {"u,y\n1,2\n# note\n3,4\npaused\n5,6\n", "u+y", "1,2 N3 3,4 N5 gap 5,6 "},
           {"u,y\nV,A\n1,2\nu,y\nV,A\n3,4\n", "u+y", "[V] [A] 1,2 N4 N5 gap 3,4 "},
           {"t,y\n0,1\n1,2\nMean,1.5\nEnd\n", "y", "1 2 L4 N5 "},
           {"u,y\n1,-9999\n3,bad\n", "y", "nan C3 nan ", {.missing = "-9999"}},
           {"u,y\n1,a\n3,b\n", "y", "error: line 2: \"a\" in column y is not a number"});
}
END_TEST

START_TEST(reads_numbers_as_they_are_spelt)
{
    EXPECT({"u;y\n1.234,5;\u22122\n1\u00a0234,5;+ 1D2\n", "u+y", "1234.5,-2 1234.5,100 "},
           {"u,y\n\"1,234\",2.5\n\"1,234,567\",1\n", "u", "1234 1234567 "},
           {"u;y\n1,234;5,678\n", "u+y", "1.234,5.678 "},
           {"u;y\n1.234;5,6\n", "u+y", "error: line 2: \"1.234\" in column u may have"},
           {"u;y\n1.234;5\n9,5;6\n", "u", "1234 9.5 "},
           {"u\n1.234\n1.235\n1.236\n1.237\n1.238\n1,5\n", "1", "error: line 2: \"1.234\""},
           {"u\ty\n1,234\t5\n", "u", "error: line 2: \"1,234\" in column u may have a decimal mark"},
           {"u\ty\n1,234\t5\n", "u", "1.234 ", {.decimal = TABLE_DECIMAL_COMMA}},
           {"u,y\nON,1.5 V\noff,2 V\nTRUE,900 mV\n", "u+y", "[V] 1,1.5 0,2 C4 1,nan "});
}
END_TEST

START_TEST(reads_dates_and_times_as_seconds)
{
    EXPECT({"t,y\n1970-01-02T00:00:01.5Z,1\n1970-01-02 01:00:02+01:00,2\n", "t", "86401.5 86402 "},
           {"t;y\n02.01.1970 00:00:01,25;1\n", "t", "86401.25 "},
           {"t,y\n1/2/1970 1:00 PM,1\n1/13/1970 12:00:00 AM,2\n", "t", "133200 1036800 "},
           {"t,y\n2 Jan 1970,1\n", "t", "86400 "},
           {"t y\n23:59:59 1\n00:00:00 2\n", "t", "86399 86400 "},
           {"t,y\n01/02/1970,1\n", "t", "error: line 2: \"01/02/1970\" in column t may start with the day"},
           {"t,y\n01/02/1970,1\n", "t", "2678400 ", {.dates = TABLE_DAY_FIRST}},
           {"t,y\n01/02/1970,1\n", "y", "1 "});
}
END_TEST

START_TEST(joins_dates_zones_and_times_of_day)
{
    EXPECT({"d,t,y\n1970-01-02,23:00:00,1\n1970-01-04,23:30:00,2\n", "t", "169200 343800 "},
           {"t,d,y\n23:00,1970-01-02,1\n01:00,,2\n", "d", "169200 176400 "},
           {"d,t,y\n01/02/1970,1:00,1\n", "t", "error: line 2: \"01/02/1970\" in column t may start with the day", {.find_time = true}},
           {"d,t,y\n01/02/1970,1:00,1\n", "t", "3600 "},
           {"d;t;y\n14.01.70;09.01.00;1\n14.01.70;09.02.00;2\n", "t", "1155660 1155720 "},
           {"x;y\n09.01.00;1\n09.01.01;2\n", "x", "32460 32461 "},
           {"time;y\n09.01.00;1\n", "time", "32460 "},
           {"t;y\n1970-01-01 09.01.00,5;1\n", "t", "32460.5 "},
           {"time;y\n09.01.00;1\n10.01.00;2\n", "time", "947376000 947462400 "},
           {"Date;y\n01.01.00;1\n01.02.00;2\n", "date", "946684800 949363200 "},
           {"\"t, GMT+02:00\",y\n1970-01-01 09:00,1\n1970-01-01 09:00Z,2\n", "t", "25200 32400 "},
           {"Time zone: UTC-5\nt,y\n1970-01-01 09:00,1\n", "t", "P1 50400 "},
           {"Saved 09:00 GMT+0200\nt,y\n1970-01-01 09:00,1\n1970-01-01 09:01,1\n", "t", "P1 32400 32460 "},
           {"t,y\n1970-01-01 09:00 GMT+0530,1\n", "t", "12600 "});
}
END_TEST

#define AS_FILE(...) {.find_time = true, __VA_ARGS__}

START_TEST(finds_a_time_that_was_not_named)
{
    EXPECT({"y,Time_ms\n1,5\n2,6\n", "y", "1 @5 2 @6 ", AS_FILE()},
           {"X,y\nSecond,V\n0,1\n1,2\n", "y", "[V] 1 @0 2 @1 ", AS_FILE()},
           {"from,at,y\n9:00,9:01,1\n9:00,9:02,2\n", "y", "1 @32460 2 @32520 ", AS_FILE()},
           {"t,y\n0,1\nsoon,2\n2,3\n3,4\n", "y", "1 @0 L3 nan 3 @2 4 @3 ", AS_FILE()},
           {"T,y\n9,1\n8,2\n", "y", "1 2 ", AS_FILE()},
           {"t (degC),y\n9,1\n8,2\n", "y", "1 2 ", AS_FILE()},
           {"t,y\n9,1\n8,2\n", "t", "9 8 ", AS_FILE()},
           {"Dwell (s),y\n9,1\n8,2\n", "dwell", "[s] 9 8 ", AS_FILE()},
           {"LogTime,y\n9,1\n8,2\n", "y", "1 @9 2 @8 ", AS_FILE()},
           {"time (mm:ss),y\n00:58,1\n01:00,2\n", "y", "1 @58 2 @60 ", AS_FILE()},
           {"Date,Time,y\n25570,0.75,1\n25571,0.25,2\n", "y", "1 @151200 2 @194400 ", AS_FILE()},
           {"time,y\n1970-01-01 02:59 CEST,1\n1970-01-01 02:00 CET,2\n", "y", "1 @3540 2 @3600 ", AS_FILE()},
           {"time,y\n19700102T000001.5Z,1\nFri Jan  2 00:00:02 1970,2\n", "y", "1 @86401.5 2 @86402 ", AS_FILE()},
           {"u,y\n1,2\n3,4\n5,6\ny,u\n8,7\n", "u+y", "1,2 3,4 5,6 error: line 5: a new header moves", AS_FILE()},
           {"y,time\n1,7\n2,7\n", "y", "1 @7 2 @7 ", AS_FILE()},
           {"lap,y\n1:05,1\n1:02,2\n1:04,3\n", "y", "1 2 3 ", AS_FILE()},
           {"date,time (s),y\n1970-01-01,5,1\n1970-01-02,6,2\n", "y", "1 @5 2 @6 ", AS_FILE()},
           {"y,Time left (s)\n1,9\n2,8\n", "y", "1 2 ", AS_FILE()},
           {"time,y\n3,1\n1,2\n2,3\n", "y", "1 2 3 ", AS_FILE()},
           {"time,rig,y\n0,a,1\n0,b,2\n1,a,3\n1,b,4\n2,a,5\n2,b,6\n", "y", "error: rows of several series take turns, as column 2", AS_FILE()});
}
END_TEST

START_TEST(never_takes_a_channels_number_for_a_position)
{
    EXPECT({"Ch,0003,0002\nKind,Min,Max\n0,5,6\n", "0002+0003", "[Max] [Min] 6,5 "},
           {"Ch,02,02\n0,5,6\n", "02", "error: \"02\" could be column 2 (\"02\") or column 3"},
           {"Ch,0001,0002\nKind,u,y\n0,5,6\n", "2", "error: \"2\" could be a position, or the channel of that number; write column2 for the position, or column3"},
           {"Ch,101,102\nKind,u,y\n0,5,6\n", "102", "error: \"102\" could be a position, or the channel"},
           {"Ch,1,2\nKind,u,y\n0,5,6\n", "column2", "P1 5 "},
           {"1,2\n", "02", "error: no column is named \"02\""});
}
END_TEST

START_TEST(tells_units_from_indices_and_remarks)
{
    EXPECT({"u[0],y[1] (degC),z (V) [2]\n1,2,3\n", "u+y+z", "[degC] [V] 1,2,3 "},
           {"\"u, W (S/N: 1)\",y (#2),z/kW,\"f, inlet\"\n1,2,3,4\n", "u+y+z+f", "[W] [kW] 1,2,3,4 "});
}
END_TEST

START_TEST(skips_totals_under_rows_that_start_with_text)
{
    EXPECT({"rig,n,u,y\nA,1,1,2\nB,2,3,4\nTotal,,4,6\n", "u+y", "1,2 3,4 L4 "},
           {"rig,u,y\nA,1,2\nA,3,4\nMean:,2,3\nMax,3,4\n", "u+y", "1,2 3,4 L4 L5 "},
           {"rig,time,y\nA,0,2\nA,,3\nA,2,4\nYhteensa,,9\n", "y", "2 @0 3 4 @2 L5 ", AS_FILE()},
           {"mode,u,y\nidle,1,2\nmax,3,4\nidle,5,6\n", "u+y", "1,2 3,4 5,6 "},
           {"kind,y\nMean,1\nAvg,2\n", "y", "1 2 "});
}
END_TEST

#define FLUX(tags) "#datatype,string,long,dateTime:RFC3339,double,string\n,result,table,_time,_value,_field" tags "\n"

START_TEST(reads_long_form)
{
    EXPECT({"time,tag,value\n1,y,5\n1,x,off\n1,u,6\n2,y,7\n", "u+y", "+1@1=5 +0@1=6 1@2=7 ", AS_FILE()},
           {"time,tag,value\n1,y,5\n2,y,7\n", "y", "+0@1=5 0@2=7 ", AS_FILE()},
           {"tag,time,value,quality\ny,1,1,0\ny,2,2,192\ny,3,3,24\n", "time+y", "+1@1=1 1@2=2 1@3=nan ", AS_FILE(.stamp = TABLE_TIME)},
           {"tag,time,value,status\ny,1,1,OK\ny,2,2,Comm Fail\ny,3,3,2147483648\n", "time+y", "+1@1=1 1@2=nan 1@3=nan ", AS_FILE(.stamp = TABLE_TIME)},
           {"VarName,time,VarValue,Validity\ny,1,1,1\ny,2,2,0\n", "time+y", "+1@1=1 1@2=nan ", AS_FILE(.stamp = TABLE_TIME)},
           {"tag,time,value,unit\ny,1,1,C\ny,2,2,F\n", "time+y", "+1@1=1 error: the unit of \"y\" changes from C to F", AS_FILE(.stamp = TABLE_TIME)},
           {"Tag;Time;Value;Quality;Unit\ny;0:01;1,5;Good;V\ny;0:02;9;Bad;V\n", "time+y", "+1@60=1.5 1@120=nan [V] ", AS_FILE(.stamp = TABLE_TIME)},
           {"0:01 u 1\n0:01 y 2\n", "u+y", "+0@60=1 +1@60=2 ", AS_FILE()},
           {"time,channel,value\n7,2,5\n7,1,6\n", "1+2", "+1@7=5 +0@7=6 ", AS_FILE()},
           {"time,id,a,b\n7,40,5,6\n", "40", "+0@7=6 ", AS_FILE(.tag_column = "id", .value_column = "b")},
           {"time,tag,value\n1,Y,5\n1,y,6\n2,Y,7\n", "y", "+0@1=5 +0@1=6 ", AS_FILE()},
           {"name,tags,time,value\nm,\"a=b,c=y\",1,5\nname,tags,time,value\nm,\"a=b,c=u\",1,6\n", "u+b.y", "+1@1=5 +0@1=6 ", AS_FILE()},
           {FLUX(",n") ",,0,0:01,5,y,1\n,,1,0:01,6,y,2\n\n" FLUX("") ",,2,0:01,7,u\n", "u+y.2", "P1 +1@60=6 +0@60=7 ", AS_FILE()},
           {FLUX(",n") ",,0,0:01,5,y,1\n,,1,0:01,6,y,2\n", "y", "P1 +0@60=5 error: \"y\" could be the tag \"y.1\" or \"y.2\"", AS_FILE()},
           {"time,tag,value\n1,u,5\n1,y,6\n", "value", "+0@1=5 error: \"value\" could be the tag \"u\" or \"y\"", AS_FILE()},
           {"time,tag,value\n1,u,5\n", "u+U", "+0@1=5 error: \"U\" is the tag \"u\", which is named twice", AS_FILE()},
           {"time,tag,value\n1,u,5\n1,y,6\n", "z", "error: no column or tag is named \"z\"; the tags in its rows are \"u\", \"y\"", AS_FILE()},
           {"time,tag,value\n1,y,5\n2,y,6,5\n3,,7\n4,y,8\nEnd\n", "y", "+0@1=5 L3 L4 0@4=8 N6 ", AS_FILE()},
           {"time,state,value\n1,run,5\n2,stop,6\n", "value", "5 @1 6 @2 ", AS_FILE()});
}
END_TEST

START_TEST(reads_what_a_microcontroller_prints)
{
    EXPECT({"u:1,y:2\r\ny:4,u:3,\r\nu:5\r\nu:6,u:7\r\nu:nan y:8\r\n", "u+y", "1,2 3,4 5,nan L4 nan,nan nan,8 "},
           {"Ready\nTemp: 1.5 C, Heat: 2 %\nTemp: 3 C, Heat: 4 %\n", "heat+temp", "P1 2,1.5 4,3 "},
           {"10:00:00.123 -> u,y\n10:00:00.223 -> 1,2\n", "u+y", "1,2 "},
           {"u=1\ty=2\n", "2", "2 "},
           {"u:1,y:2\n", "z", "error: no column is named \"z\"; the columns are \"u\", \"y\""},
           {"5\n1,2,\n3,4,\n", "u+y", "P1 1,2 3,4 ", {.order = TABLE_IN_ORDER}},
           {"5,2\n1.5,2\n", "u+y", "P1 1.5,2 ", {.order = TABLE_IN_ORDER, .cut_start = true}},
           {"Hello there\n1 2\n", "u+y", "P1 1,2 ", {.order = TABLE_ALWAYS_ORDER}},
           {"y u\n1 2\n", "u+y", "2,1 ", {.order = TABLE_ALWAYS_ORDER}},
           {"a,b\n1,2\n", "u+y", "error: no column is named", {.order = TABLE_IN_ORDER}},
           {"1,2,3\n", "u+y", "error: the rows have 3 values", {.order = TABLE_IN_ORDER}});
}
END_TEST
// clang-format on

static void say(struct reading *reading, const char *text, const char *log)
{
    ck_assert(table_push(reading->table, text, strlen(text), &reading->error));
    ck_assert(table_idle(reading->table, &reading->error));
    ck_assert_str_eq(reading->log, log);
}

START_TEST(a_slow_source_gets_each_row_at_once)
{
    struct reading reading;
    start(&reading, "u+y", (struct table_options){.order = TABLE_IN_ORDER});
    say(&reading, "Version,2\n", "");
    say(&reading, "y,u\n1,", "");
    say(&reading, "2\r", "P1 2,1 ");
    say(&reading, "\n3,4.5\n", "P1 2,1 4.5,3 ");
    table_free(reading.table);
}
END_TEST

START_TEST(a_late_stray_comma_multiplies_nothing_by_a_thousand)
{
    struct reading reading;
    start(&reading, "y", (struct table_options){0});
    say(&reading, "u;y\n0;1.234\n", "1.234 ");
    say(&reading, "0;1,5\n0;2.345\n0;2.5\n0;3.456\n", "1.234 1.5 C4 nan 2.5 3.456 ");
    table_free(reading.table);
}
END_TEST

START_TEST(an_endless_line_is_reported_and_not_kept)
{
    struct reading reading;
    start(&reading, "y", (struct table_options){0});
    say(&reading, "y\n1\n", "1 ");
    char digits[4096];
    memset(digits, '7', sizeof digits);
    for (size_t sent = 0; sent <= TABLE_LINE_LIMIT; sent += sizeof digits)
        ck_assert(table_push(reading.table, digits, sizeof digits, &reading.error));
    say(&reading, "\n2\n", "1 L3 nan 2 ");
    table_free(reading.table);
}
END_TEST

START_TEST(any_bytes_read_the_same_however_they_are_split)
{
    static const char *const parts[] = {"u",  "y", "1",  "2.5",  "1,234", ",",        ",",      ";",
                                        "\t", " ", "\n", "\n",   "\r",    "\"",       ":",      "#",
                                        "(",  "-", "e",  "\xc3", "nan",   "1/2/2020", "\n1,2\n"};
    struct random random = {3};
    for (int trial = 0; trial < 1500; trial++) {
        char text[512], *end = text;
        for (int i = 0; i < 40; i++)
            end = stpcpy(end, parts[random_bits(&random) % (sizeof parts / sizeof *parts)]);
        struct reading readings[2];
        for (size_t i = 0; i < 2; i++) {
            start(&readings[i], trial % 2 ? "u+y" : "2",
                  (struct table_options){.order = trial % 3});
            read_in_pieces(&readings[i], text, (size_t)(end - text), i ? 3 : sizeof text);
        }
        ck_assert_str_eq(readings[0].log, readings[1].log);
    }
}
END_TEST

TEST_SUITE(table, finds_the_separator, finds_the_header_and_units, never_shifts_a_column,
           tells_missing_samples_from_other_lines, reads_numbers_as_they_are_spelt,
           reads_dates_and_times_as_seconds, joins_dates_zones_and_times_of_day,
           finds_a_time_that_was_not_named, never_takes_a_channels_number_for_a_position,
           tells_units_from_indices_and_remarks, skips_totals_under_rows_that_start_with_text,
           reads_long_form, reads_what_a_microcontroller_prints,
           a_slow_source_gets_each_row_at_once, a_late_stray_comma_multiplies_nothing_by_a_thousand,
           an_endless_line_is_reported_and_not_kept, any_bytes_read_the_same_however_they_are_split)
