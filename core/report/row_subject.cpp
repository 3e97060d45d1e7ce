#include "report/row_subject.hpp"

namespace memsample {

void RowSubject::set_code(const CodePlace& place) {
    function = place.function.empty() && place.module.empty() ? "" : place.label();
    file = place.file;
    line = place.line;
}

Selection RowSubject::narrow(Selection selection) const {
    if (object != 0) {
        selection.object = std::to_string(object);
    } else if (phase) {
        selection.phase = phase;
    } else if (level) {
        selection.levels = std::bitset<32>().set(*level);
    } else if (!function.empty()) {
        selection.function = function;
    }
    return selection;
}

Selection RowSubject::narrow_to_owner(Selection selection) const {
    selection.pid = owner.pid ? owner.pid : selection.pid;
    if (owner.rank) {
        selection.ranks = {*owner.rank};
    }
    // A pid may have been several programs'.
    if (!owner.command.empty()) {
        selection.command = owner.command;
    } else if (!owner.user.empty()) {
        selection.user = owner.user;
    } else if (!owner.cgroup.empty()) {
        selection.cgroup = owner.cgroup;
    }
    return selection;
}

} // namespace memsample
