#pragma once

#include "widgets/table_view.hpp"

#include <QDialog>

namespace memsample {

/// Lists the running programs, to choose one to record.
class ProcessPicker : public QDialog {
public:
    ProcessPicker(QWidget* parent, const std::filesystem::path& proc,
                  const std::function<void(std::uint32_t pid)>& take);
};

} // namespace memsample
