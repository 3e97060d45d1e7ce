#include "report/touched_columns.hpp"

namespace memsample {

void put_touched(Table& table, const std::optional<TouchedSize>& touched, ColumnRole role) {
    const TouchedSize size = touched.value_or(TouchedSize{});
    const std::string for_people =
        size.is_settled() ? format_size(size.bytes) : format_size(size.bytes) + " to " + format_size(size.most_bytes);
    table.put("touched_bytes", "", Style::bytes, known_if(touched.has_value(), size.bytes));
    table.put("touched_bytes_high", "", Style::bytes, known_if(touched.has_value(), size.most_bytes));
    table.put("", "touched", Style::amount, known_if(touched.has_value(), for_people), role);
}

std::string working_set_text(const std::vector<WatchedObject>& objects) {
    const TouchedSize total = total_of(objects);
    const std::string start =
        fmt::format("Of the {} that are resident in large mappings,", format_size(total.resident_bytes));
    if (total.is_settled()) {
        const std::uint64_t cold = total.resident_bytes - total.bytes;
        return fmt::format("{} {} were touched, and {} ({}) are cold.", start, format_size(total.bytes),
                           format_size(cold), format_percent(ratio(cold, total.resident_bytes)));
    }
    return fmt::format("{} {} to {} were touched, so {} to {} are cold.", start, format_size(total.bytes),
                       format_size(total.most_bytes), format_size(total.resident_bytes - total.most_bytes),
                       format_size(total.resident_bytes - total.bytes));
}

} // namespace memsample
