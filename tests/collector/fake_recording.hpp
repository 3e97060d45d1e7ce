#pragma once

#include "collector/fake_machine.hpp"
#include "profile/profile.hpp"
#include "recorder/recorder.hpp"

namespace memsample::test {

/// Records a program that lasts until the machine has fed it all its samples, and opens the session at `path`.
std::unique_ptr<Profile> record_fed(FakeMachine& machine, const std::string& path, const SamplingOptions& sampling,
                                    RecordListener& listener);

} // namespace memsample::test
