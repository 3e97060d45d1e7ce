#include "advice/changes.hpp"

#include "advice/change_site.hpp"
#include "model/glibc_files.hpp"
#include "support/page_size.hpp"

namespace memsample {
namespace {

std::uint64_t parse_alignment(std::string_view text) {
    constexpr std::uint64_t least = 16;
    const std::uint64_t bytes = parse_size(text);
    if (!std::has_single_bit(bytes) || bytes < least || bytes > huge_page_bytes) {
        throw Error("the alignment must be a power of two from {} to {}", least, format_size(huge_page_bytes));
    }
    return bytes;
}

/// What glibc's allocator waits for is its own bookkeeping, which no change to one site's blocks is meant for.
bool is_in_allocator(const CodePlace& place) {
    constexpr std::array entries{"malloc", "calloc", "realloc", "free", "cfree", "__libc_malloc", "__libc_free"};
    return is_c_library_file(base_name(place.module)) &&
           (base_name(place.file) == "malloc.c" || std::ranges::count(entries, place.function) > 0);
}

/// A visitor of causes, for the findings about one object.
class ChangeChooser {
public:
    ChangeChooser(const Profile& profile, Id object) : profile_(profile), object_(profile.objects()[object]) {}

    std::vector<Change> operator()(const cause::TlbMisses& /*misses*/) const { return huge_pages(); }

    /// Arrays conflict with each other, so all must move. The pitch within one is the source's to pad.
    std::vector<Change> operator()(const cause::Conflict& conflict) const {
        return conflict.pitch == 0 && is_from_allocator() ? std::vector{parse_change("stagger")}
                                                          : std::vector<Change>();
    }

    /// The finding names only one of the loop's arrays.
    std::vector<Change> operator()(const cause::SplitLines& /*split*/) const {
        return is_from_allocator() ? std::vector{parse_change("align=64")} : std::vector<Change>();
    }

    std::vector<Change> operator()(const cause::PointerChase& chase) const {
        std::vector<Change> changes;
        if (is_from_allocator() && has_site() && !object_.birth) {
            changes.push_back(at_site("pool"));
        }
        // Either site may be that of the nodes.
        for (const Id chain : object_.mixed_chains) {
            if (object_.is_mixed && !profile_.chains().is_in_python(chain)) {
                changes.push_back(parse_change("pool@" + place_to_edit(profile_.chains().place(chain))));
            }
        }
        std::ranges::move(huge_pages_for(chase.footprint), std::back_inserter(changes));
        return changes;
    }

    std::vector<Change> operator()(const cause::Scattered& scattered) const {
        return huge_pages_for(scattered.footprint);
    }

    template <class Other> std::vector<Change> operator()(const Other& /*cause*/) const { return {}; }

    std::vector<Change> padding() const {
        Change change = at_site("align=64");
        change.lacks_site = object_.chain == 0;
        return is_from_allocator() ? std::vector{change} : std::vector<Change>();
    }

    std::vector<Change> huge_pages() const {
        const bool is_out_of_reach = object_.kind == ObjectKind::stack ||
                                     (object_.kind == ObjectKind::mapping && object_.naming == Naming::given);
        const bool has_them = object_.huge_page_share.value_or(0) > 0.5;
        if (is_out_of_reach || has_them) {
            return {};
        }
        // With no line to edit, the recipe had better be the setting that is for the whole heap.
        return {is_from_allocator() && object_.line == 0 ? parse_change("huge-pages") : at_site("huge-pages")};
    }

private:
    bool is_from_allocator() const { return object_.kind == ObjectKind::heap; }

    /// The agent can't tell one line of Python from another.
    bool has_site() const {
        return object_.chain != 0 ? !profile_.chains().is_in_python(object_.chain) : object_.naming == Naming::variable;
    }

    /// Few TLBs cover more than this, so data of such a size also waits for them.
    std::vector<Change> huge_pages_for(std::uint64_t footprint) const {
        return footprint >= 16 * mib ? huge_pages() : std::vector<Change>();
    }

    /// The shortest name that means this site in another recording too.
    std::string site_name() const {
        if (object_.chain == 0) {
            return object_.name;
        }
        // A block's number, or the mixture of its callers, may differ in the next recording.
        const bool has_one_caller = object_.distinction.starts_with(" via ") && object_.mixed_chains.empty();
        return has_one_caller ? object_.name : place_to_edit(profile_.chains().place(object_.chain));
    }

    Change at_site(const std::string& change) const {
        const std::string site = has_site() ? std::string(trim(site_name())) : "";
        return parse_change(site.empty() ? change : change + "@" + site);
    }

    const Profile& profile_;
    const DataObject& object_;
};

} // namespace

Change parse_change(std::string_view text) {
    text = trim(text);
    Change change{.text = std::string(text)};
    const std::size_t name_end = std::min(text.find_first_of("=@"), text.size());
    const std::string name = lower_case(trim(text.substr(0, name_end)));
    const bool has_value = text.substr(name_end).starts_with('=');
    if (name == "allocator" && has_value && name_end + 1 < text.size()) {
        change.kind = ChangeKind::allocator;
        change.library = trim(text.substr(name_end + 1));
        return change;
    }
    const std::size_t site_start = text.find('@');
    if (site_start != std::string_view::npos) {
        change.site = trim(text.substr(site_start + 1));
        if (change.site.empty()) {
            throw Error("name a site after the @, as --object does");
        }
    }
    if (name == "align" && has_value) {
        change.kind = ChangeKind::align;
        change.alignment = parse_alignment(text.substr(0, site_start).substr(name_end + 1));
    } else if (name == "pool" && !has_value && !change.site.empty()) {
        change.kind = ChangeKind::pool;
    } else if ((name == "huge-pages" || name == "stagger") && !has_value) {
        change.kind = name == "stagger" ? ChangeKind::stagger : ChangeKind::huge_pages;
    } else {
        throw Error("'{}' is not huge-pages[@SITE], align=BYTES[@SITE], stagger[@SITE], pool@SITE or allocator=LIBRARY",
                    text);
    }
    return change;
}

std::vector<Change> changes_for(const Profile& profile, const Finding& finding) {
    if (const auto* const loop = std::get_if<finding::SlowLoop>(&finding.what)) {
        if (is_in_allocator(place_of(profile.tables(), loop->site))) {
            return {parse_change("allocator=mimalloc"), parse_change("allocator=jemalloc")};
        }
        return std::visit(ChangeChooser(profile, loop->object), loop->cause);
    }
    if (const auto* const shared = std::get_if<finding::Contention>(&finding.what);
        shared != nullptr && !shared->is_true) {
        return ChangeChooser(profile, shared->object).padding();
    }
    // The faults are those of all the program's data, whichever object the finding names.
    if (const auto* const faults = std::get_if<finding::PageFaults>(&finding.what); faults != nullptr) {
        return {parse_change("huge-pages")};
    }
    return {};
}

} // namespace memsample
