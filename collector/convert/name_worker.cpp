#include "convert/name_worker.hpp"

#include "os/limits.hpp"
#include "os/memory_reserve.hpp"

namespace memsample {
namespace {

std::size_t bytes_of_request(const NameWorker::Request& request) {
    constexpr std::size_t bytes_of_clue = sizeof(TypeClue) + 32;
    const auto* const typed = std::get_if<NameWorker::TypeRequest>(&request);
    return sizeof request + (typed != nullptr ? typed->clues.capacity() * bytes_of_clue : 0);
}

} // namespace

NameWorker::NameWorker(SessionWriter& writer, SearchPaths paths, std::uint64_t start_wall_time,
                       std::size_t most_queued_bytes)
    : writer_(writer), namer_(std::in_place, writer, std::move(paths), 1, 1, abandon_.get_token()),
      start_wall_time_(start_wall_time), most_queued_bytes_(most_queued_bytes), thread_([this] { run(); }) {}

NameWorker::~NameWorker() {
    abandon_.request_stop();
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
}

void NameWorker::add(Request request) {
    constexpr auto patience = std::chrono::milliseconds(200);
    std::unique_lock lock(mutex_);
    const auto has_room = [this] { return queued_bytes_ < most_queued_bytes_ || done_; };
    if (!has_room() && (is_stuck_ || !changed_.wait_for(lock, patience, has_room))) {
        is_stuck_ = true;
        if (!std::exchange(has_dropped_, true)) {
            writer_.add(Note{"Some names are missing, as their search fell too far behind; `memsample symbolize` "
                             "adds those of functions and variables."});
        }
        return;
    }
    if (done_) {
        return;
    }
    queued_bytes_ += bytes_of_request(request);
    requests_.push_back(std::move(request));
    if (requests_.size() == 1) {
        changed_.notify_all();
    }
}

void NameWorker::finish(const std::function<bool(double)>& keep_waiting) {
    std::unique_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
    const std::size_t total = requests_.size() + 1;
    while (!changed_.wait_for(lock, std::chrono::milliseconds(50), [this] { return done_; })) {
        if (!abandon_.stop_requested() && !keep_waiting(1 - ratio(requests_.size() + 1, total))) {
            abandon_.request_stop();
            writer_.add(Note{"The search for names was interrupted; `memsample symbolize` completes it."});
        }
    }
    if (failure_) {
        try {
            std::rethrow_exception(std::exchange(failure_, nullptr));
        } catch (const std::exception& error) {
            writer_.add(Note{fmt::format("The search for names ended early: {}; `memsample symbolize` completes it.",
                                         shortage_behind(error).value_or(error.what()))});
        }
    }
}

void NameWorker::run() {
    MemoryReserve::forgo_on_this_thread();
    try {
        serve_until_closed();
    } catch (const std::exception&) {
        // The samples need the memory more than the names do.
        failure_ = std::current_exception();
        namer_.reset();
        jit_.clear();
    }
    const std::lock_guard lock(mutex_);
    requests_.clear();
    done_ = true;
    changed_.notify_all();
}

void NameWorker::note_once(std::string text) {
    constexpr std::size_t most_notes = 100;
    if (noted_.size() < most_notes && noted_.insert(text).second) {
        writer_.add(Note{std::move(text)});
    }
}

void NameWorker::serve_until_closed() {
    using Clock = std::chrono::steady_clock;
    constexpr auto jit_interval = std::chrono::milliseconds(500);
    constexpr auto gathering_time = std::chrono::milliseconds(2);
    auto next_jit_pass = Clock::now() + jit_interval;
    std::unique_lock lock(mutex_);
    for (bool last = false; !last;) {
        if (requests_.empty()) {
            changed_.wait_until(lock, next_jit_pass, [this] { return closed_ || !requests_.empty(); });
            // Most requests take less time than it takes to wake a thread, so it lets a few gather.
            changed_.wait_for(lock, gathering_time, [this] { return closed_; });
        }
        last = abandon_.stop_requested() || (closed_ && requests_.empty());
        std::optional<Request> request;
        if (!last && !requests_.empty()) {
            request = std::move(requests_.front());
            requests_.pop_front();
            queued_bytes_ -= bytes_of_request(*request);
            is_stuck_ = false;
            changed_.notify_all();
        }
        lock.unlock();
        try {
            if (request) {
                std::visit([this](const auto& wanted) { serve(wanted); }, *request);
            }
            if (last || Clock::now() >= next_jit_pass) {
                next_jit_pass = Clock::now() + jit_interval;
                name_jit_code(last);
            }
        } catch (const std::bad_alloc&) {
            throw;
        } catch (const std::exception& error) {
            note_once(fmt::format("Some names are missing: {}.", error.what()));
        }
        for (std::string& note : namer_->take_notes()) {
            writer_.add(Note{std::move(note)});
        }
        lock.lock();
    }
}

void NameWorker::serve(const CodeRequest& request) {
    namer_->write_frames(request.site, namer_->find_frames(*request.files, request.offset, request.with_lines));
}

void NameWorker::serve(const TypeRequest& request) {
    namer_->write_site_type(*request.files, request.site, request.offset, request.clues);
}

void NameWorker::serve(const BlockRequest& request) {
    namer_->write_block_description(request.call, request.frames);
}

void NameWorker::serve(const DataRequest& request) {
    for (const SourceVariable& variable : namer_->find_variables(*request.files, request.stretch)) {
        namer_->write_variable(request.files->module.id, variable);
    }
}

void NameWorker::serve(const JitRequest& request) {
    constexpr std::size_t max_processes = 256;
    if (jit_.size() >= max_processes && !jit_.contains(request.module)) {
        name_jit_code(false);
        jit_.erase(jit_.begin());
    }
    PerfMapPlace place = request.map;
    place.not_before = place.not_before != 0 ? place.not_before : start_wall_time_;
    jit_.try_emplace(request.module, std::move(place)).first->second.add(request.site, request.sighting, request.dump);
}

void NameWorker::serve(const KnownFrame& request) {
    namer_->write_frames(request.site, {request.frame});
}

void NameWorker::serve(const KernelRequest& request) {
    if (std::string name = request.symbols->name_at(request.address); !name.empty()) {
        namer_->write_frames(request.site, {{std::move(name)}});
    } else if (request.symbols->are_hidden()) {
        note_once("Kernel code has no names, because /proc/kallsyms hides its addresses; that takes CAP_SYSLOG, and "
                  "kernel.kptr_restrict at 1 or less.");
    }
}

void NameWorker::name_jit_code(bool final) {
    for (auto& [module, names] : jit_) {
        names.write_known(final, [this](Id site, const SourceFrame& frame) { namer_->write_frames(site, {frame}); });
    }
}

} // namespace memsample
