#pragma once

#include "benchmarks/measure.hpp"

namespace memsample::test {

void bench_overhead(const Bench& bench);
void bench_start_up(const Bench& bench);
void bench_file_size(const Bench& bench);
void bench_recorder_memory(const Bench& bench);
void bench_short_runs(const Bench& bench);
void bench_trace_cost(const Bench& bench);
void bench_trace_corpus(const Bench& bench);
void bench_reuse_accuracy(const Bench& bench);
void bench_selective_trace(const Bench& bench);
void bench_cachegrind(const Bench& bench);
void bench_trace_size(const Bench& bench);
void bench_representative(const Bench& bench);
void bench_solver_shapes(const Bench& bench);
void bench_call_tree(const Bench& bench);
void bench_heap(const Bench& bench);
void bench_python(const Bench& bench);
void bench_many_threads(const Bench& bench);
void bench_mappings(const Bench& bench);
void bench_system_wide(const Bench& bench);
void bench_continuous(const Bench& bench);
void bench_ranks(const Bench& bench);
void bench_agreement_size(const Bench& bench);
void bench_agreement_cost(const Bench& bench);
void bench_report_scaling(const Bench& bench);
void bench_trace_views(const Bench& bench);
void bench_diagnosis(const Bench& bench);
void bench_set_misses(const Bench& bench);
void bench_try_gains(const Bench& bench);
void bench_try_false_gains(const Bench& bench);
void bench_try_suite(const Bench& bench);
void bench_working_set(const Bench& bench);
void bench_import(const Bench& bench);

} // namespace memsample::test
