#pragma once

// One function for each command. It returns the exit status, and throws on failure.

#include "cli/options.hpp"

namespace memsample {

int record_command(Arguments arguments);
int top_command(Arguments arguments);
int report_command(Arguments arguments);
int diff_command(Arguments arguments);
int export_command(Arguments arguments);
int dump_command(Arguments arguments);
int symbolize_command(Arguments arguments);
int import_command(Arguments arguments);
int doctor_command(Arguments arguments);
int calibrate_command(Arguments arguments);
int overhead_command(Arguments arguments);
int try_command(Arguments arguments);
int stand_in_command(Arguments arguments);

} // namespace memsample
