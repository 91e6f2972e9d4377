#include <string.h>

#include "tests/scenario/rig.h"
#include "tests/unit/suite.h"

START_TEST(bad_settings_name_the_cause)
{
    static const char *const cases[][2] = {
        {"{inputs: [u]}", "outputs is missing"},
        {"{outputs: []}", "at least one"},
        {"{outputs: [y], lerner: {}}", "did you mean \"learner\""},
        {"{outputs: [y], learner: {method: rls}}", "rpe, parallel-rpe or backprop"},
        {"{outputs: [y], learner: {forgetting: 1.2}}",
         "learner.forgetting must be a number from 0.01 to 1"},
        {"{outputs: [y], learner: {rate: {weights: 0.1}}}", "learner.rate.thresholds is missing"},
        {"{inputs: [y], outputs: [y]}", "\"y\" would name two columns"},
        {"{inputs: [y_pred], outputs: [y]}", "\"y_pred\" would name two columns"},
        {"{outputs: [\"a\\nb\"]}", "control character"},
        {"{inputs: [rack], outputs: [y], lags: {nb: {rak: 2}}}", "did you mean \"rack\""},
        {"{outputs: [y], lags: {na: 0}}", "nothing to predict from"},
        {"{outputs: [y], lags: {na: 1.5}}", "lags.na must be a whole number"},
        {"{outputs: [y], lags: {na: 600}}", "over the limit of 512"},
        {"{outputs: [y], model: {hidden: [4000]}}", "over the limit of 4096"},
        {"{outputs: [y], history: 100000000}", "limits.memory"},
        {"{outputs: [y], preset: textbook, model: {weights: [1, 2]}}", "25 finite numbers"},
        {"{outputs: [y], preset: textbook, lags: auto}", "needs learner.guards"},
        {"{outputs: [y], counter: n, time: t}", "not both"},
        {"{outputs: [y], units: {z: V}}", "does not apply to \"z\""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct run run = run_start(cases[i][0], 0);
        ck_assert_msg(!run.session && strstr(run.error.text, cases[i][1]), "%s: %s", cases[i][0],
                      run.error.text);
    }
}
END_TEST

START_TEST(written_settings_survive_a_snapshot)
{
    static const char *const cases[] = {
        "{inputs: u, outputs: y, units: {y: rpm}, time: t}",
        "{outputs: [y], preset: textbook, lags: {na: 1}, model: {hidden: 1, weights: [1, 2, 3]}}",
        ("{outputs: [y], from: {format: narxd-model, version: 1, outputs: [y], lags: {na: 1}, "
         "model: {family: linear, weights: [0.5, 0]}}}"),
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct run run = run_start(cases[i], 0);
        struct writer before = {0}, after = {0};
        session_write_settings(run.session, NULL, &before);
        run_reload(&run);
        session_write_settings(run.session, NULL, &after);
        ck_assert_uint_eq(before.buffer.size, after.buffer.size);
        ck_assert_mem_eq(before.buffer.data, after.buffer.data, before.buffer.size);
        writer_free(&before);
        writer_free(&after);
        run_free(&run);
    }
}
END_TEST

START_TEST(many_outputs_get_the_parallel_form_unless_told)
{
    struct run chosen = run_start("{inputs: [a, b, c, d], outputs: [p, q, r, s, t, u, v, w]}", 0);
    struct run told = run_start(
        "{inputs: [a, b, c, d], outputs: [p, q, r, s, t, u, v, w], learner: {method: rpe}}", 0);
    ck_assert(
        value_is_text(run_find(run_status(&chosen), "settings.learner.method"), "parallel-rpe"));
    ck_assert(value_is_text(run_find(run_status(&told), "settings.learner.method"), "rpe"));
    run_free(&chosen);
    run_free(&told);
}
END_TEST

TEST_SUITE(settings, many_outputs_get_the_parallel_form_unless_told, bad_settings_name_the_cause,
           written_settings_survive_a_snapshot)
