#include "report/verdict_words.hpp"

#include "report/share_words.hpp"
#include "support/text.hpp"

namespace memsample {
namespace {

std::string sentence_for(const ground::WaitingTime& waiting) {
    return fmt::format("An estimated {} of the time goes to waiting for memory{}.", range_text(waiting.share),
                       waiting.leaves_out_spinning ? ", with spinning left out" : "");
}

std::string sentence_for(const ground::UnclearTime& unclear) {
    return fmt::format("For another {:.0f}%, the samples can't tell.", 100 * unclear.share);
}

std::string sentence_for(const ground::LoadsPastL2& loads) {
    if (!loads.share) {
        return "No sampled load had to wait.";
    }
    return fmt::format("{} {} beyond L2.", share_text(*loads.share),
                       loads.share->streams.weighing.is_wait() ? "is for lines from" : "came from");
}

std::string sentence_for(const ground::WaitAgainstTime& wait) {
    return fmt::format("At an assumed {} GHz, that adds up to {} of the {}, {}.", assumed_cycles_a_nanosecond,
                       wait.share < negligible_wait ? "less than " + format_percent(negligible_wait)
                                                    : "about " + format_percent(wait.share),
                       wait.may_include_sleep ? "time that its threads ran or slept" : "running time",
                       wait.times_every_miss ? "though waits may overlap" : "and PEBS times only some of the loads");
}

std::string sentence_for(const ground::StoresMissingL1& stores) {
    const bool samples_say_more = stores.of_samples > 2 * stores.share.high;
    return fmt::format("{} of the stores missed L1{}.", range_text(stores.share),
                       samples_say_more ? fmt::format(", in {:.0f}% of their samples", 100 * stores.of_samples) : "");
}

std::string sentence_for(const ground::Pace& pace) {
    return fmt::format("The whole run has {:.2f} instructions a cycle.", pace.instructions_a_cycle);
}

std::string sentence_for(const ground::TooFewSamples& few) {
    return fmt::format("{} samples are too few to tell.", few.samples);
}

std::string sentence_for(ground::Limit limit) {
    switch (limit) {
    case ground::Limit::no_periods:
        return "The samples lack the times or the periods that would tell how much that is.";
    case ground::Limit::only_loads:
        return "This is of the loads alone, as there are no samples of stores.";
    case ground::Limit::only_stores:
        return "Stores alone don't show how long the program waited.";
    case ground::Limit::only_accesses:
        return "A trace shows accesses, and not the time that they take.";
    case ground::Limit::no_sign_of_waiting:
        break;
    }
    return "These samples show nothing of waiting for memory.";
}

} // namespace

std::string grounds_text(const MemoryVerdict& verdict) {
    std::vector<std::string> sentences;
    std::ranges::transform(verdict.grounds, std::back_inserter(sentences), [](const Ground& one) {
        return std::visit([](const auto& own) { return sentence_for(own); }, one);
    });
    return join(sentences, " ");
}

} // namespace memsample
