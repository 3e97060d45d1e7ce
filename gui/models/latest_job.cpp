#include "models/latest_job.hpp"

#include <QCoreApplication>
#include <QEvent>
#include <QThreadPool>

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

int unfinished_jobs = 0;

void run_in_window(std::function<void()> function) {
    QMetaObject::invokeMethod(QCoreApplication::instance(), std::move(function), Qt::QueuedConnection);
}

} // namespace

void LatestJob::start(Work work) {
    std::exchange(stop_, {}).request_stop();
    ++unfinished_jobs;
    const Post post = [stop = stop_.get_token()](std::function<void()> function) {
        run_in_window([stop, function = std::move(function)] {
            if (!stop.stop_requested()) {
                function();
            }
        });
    };
    // A quick job must never queue behind slow ones.
    constexpr int threads = 16;
    QThreadPool::globalInstance()->setMaxThreadCount(threads);
    QThreadPool::globalInstance()->start([this, post, work = std::move(work), stop = stop_.get_token()] {
        int percent = 0;
        const auto report = [&](double fraction) {
            if (const int now = std::min(static_cast<int>(100 * fraction), 99); now > percent) {
                percent = now;
                post([this, now] { on_progress(now / 100.0); });
            }
        };
        try {
            work({stop, report}, post);
        } catch (const std::exception& error) {
            post([this, message = std::string(error.what())] { on_error(message); });
        }
        post([this] { on_progress(1); });
        run_in_window([] { --unfinished_jobs; });
    });
}

void wait_for_jobs() {
    QCoreApplication::processEvents();
    while (unfinished_jobs > 0) {
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QCoreApplication::processEvents();
    }
    // The last result may have changed a widget's size, and each pass takes that up by one parent.
    constexpr int deepest_nesting = 16;
    for (int pass = 0; pass < deepest_nesting; ++pass) {
        QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
    }
}

} // namespace memsample
