#pragma once

#include "analysis/phases/phase_detector.hpp"
#include "profile/profile.hpp"

namespace memsample {

/// Numbers what describes a sample: its function and its object, and more finely its line and its part of the object.
struct SampleFeatures {
    explicit SampleFeatures(const Profile& profile);

    /// The program's function with the most samples.
    const std::string& name_of_phase(const Signature& signature) const {
        const auto weight = [&](const auto& counted) { return counted.first != agent_function ? counted.second : 0; };
        return function_names[std::ranges::max_element(signature.code, {}, weight)->first];
    }

    std::vector<std::string> function_names;
    std::optional<std::uint32_t> agent_function;
    std::vector<std::uint32_t> function_of_site;
    std::vector<std::uint64_t> line_of_site;
    std::vector<std::uint32_t> data_of_object;
    std::vector<unsigned> part_shift_of_object;
    std::size_t data_count = 0;

private:
    void number_code(const Tables& tables);
    void number_data(const ObjectMap& objects);
};

} // namespace memsample
