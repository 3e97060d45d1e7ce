#include "recorder/session_files.hpp"

#include "os/clock.hpp"
#include "recorder/output_name.hpp"

#include <malloc.h>

namespace memsample {

Note as_sentence(std::string text) {
    text.front() = static_cast<char>(std::toupper(text.front()));
    return {text + "."};
}

SessionFiles::SessionFiles(const RecordOptions& options, const std::string& stem, pid_t pid, const SystemRoot& root,
                           RecordListener& listener, std::stop_token hurry)
    : options_(options), listener_(listener), hurry_(std::move(hurry)) {
    std::filesystem::path name;
    if (options.switch_interval != 0) {
        series_.emplace(expand_output_name(options.output, pid, root), std::string(base_name(stem)));
    }
    File file = series_ ? series_->create_next(name) : create_output(options.output, stem, pid, root, name);
    current_ = std::make_shared<Output>(name, std::move(file), options.max_size);
}

void SessionFiles::start(Heading heading) {
    heading_ = std::move(heading);
    heading_.run.sequence = series_ ? 1 : 0;
    write_heading();
}

void SessionFiles::write_heading() {
    const auto add = [this](const auto& row) { writer().add(row); };
    add(heading_.run);
    std::ranges::for_each(heading_.caches, add);
    std::ranges::for_each(heading_.tlbs, add);
    if (heading_.calibration) {
        add(*heading_.calibration);
    }
    std::ranges::for_each(heading_.streams, add);
    std::ranges::for_each(heading_.notes, add);
    writer().flush();
}

Pipeline::Handover SessionFiles::rotate(std::uint64_t time) {
    std::filesystem::path name;
    File file = series_->create_next(name);
    std::shared_ptr<Output> earlier =
        std::exchange(current_, std::make_shared<Output>(name, std::move(file), options_.max_size));
    ++heading_.run.sequence;
    heading_.run.start_time = time;
    heading_.run.wall_time = now(CLOCK_REALTIME) - (now() - time);
    write_heading();
    return {&writer(), [this, earlier, time](std::unique_ptr<Converter> converter) {
                retire(earlier, std::move(converter), time);
            }};
}

void SessionFiles::retire(const std::shared_ptr<Output>& output, std::unique_ptr<Converter> converter,
                          std::uint64_t time) {
    // Where names are slower to find than files are to fill, the backlog must not grow.
    constexpr std::uint64_t most_waiting = 4;
    closing_.remove_if(
        [](const auto& done) { return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    if (closing_.size() >= 2 * most_waiting) {
        // These have been told to give up, and are in a step that can't be cut short.
        closing_.pop_front();
    }
    auto complete = [this, output, time, own = ++retired_, finishing = std::move(converter)]() mutable {
        try {
            finishing->finish(0, time, [&](double /*fraction*/) {
                return retired_ - own < most_waiting && !hurry_.stop_requested();
            });
            const Ending ending{.time = time, .threads = finishing->threads_started()};
            finishing.reset();
            close(*output, ending);
        } catch (const std::exception& error) {
            finishing.reset();
            listener_.warned(fmt::format("cannot complete {}: {}", output->path.string(), error.what()));
        }
        // Each file's threads leave their own free memory behind.
        ::malloc_trim(0);
    };
    closing_.push_back(std::async(std::launch::async, std::move(complete)));
}

void SessionFiles::close(Output& output, const std::optional<Ending>& ending) {
    if (ending) {
        output.writer.add(*ending);
    }
    output.writer.close();
    const WrittenTotals own = output.writer.totals();
    const std::lock_guard lock(mutex_);
    for (const auto sum :
         {&WrittenTotals::samples, &WrittenTotals::with_address, &WrittenTotals::burst_samples,
          &WrittenTotals::accesses, &WrittenTotals::lost, &WrittenTotals::dropped, &WrittenTotals::file_size}) {
        totals_.*sum += own.*sum;
    }
    totals_.cut = std::max(totals_.cut, own.cut);
    totals_.write_error = own.write_error != 0 ? own.write_error : totals_.write_error;
    if (series_) {
        listener_.rotated(output.path, own);
        series_->keep_newest(options_.keep);
    }
}

WrittenTotals SessionFiles::close(const std::optional<Ending>& ending) {
    close(*current_, ending);
    const std::lock_guard lock(mutex_);
    return totals_;
}

} // namespace memsample
