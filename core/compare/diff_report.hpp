#pragma once

#include "compare/diff.hpp"
#include "report/table.hpp"
#include "store/join/run_files.hpp"

#include <functional>
#include <memory>

namespace memsample {

/// The kinds of row that a view's name stands for; `heap` also sets the metric. Throws if it is none that compares.
void ask_for_view(CostQuestion& question, std::string_view view);

/// The files of each run that the files and folders hold.
std::vector<std::vector<RunFile>> runs_in(const std::vector<std::filesystem::path>& paths, const Job& job);

using RunOpener = std::function<std::shared_ptr<const Profile>(const std::vector<RunFile>&, const Job&)>;

/// Opens and measures one run at a time.
Diff diff_sessions(const std::vector<std::filesystem::path>& before, const std::vector<std::filesystem::path>& after,
                   CostQuestion question, const DiffSettings& settings, const RunOpener& open, const Job& job);

Report diff_report(const Diff& diff);
/// The change of the total, or that noise hides it. The sides go by these names.
std::string diff_sentence(const Diff& diff, const std::string& before, const std::string& after);

} // namespace memsample
