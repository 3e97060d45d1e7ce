#include "dialogs/process_picker.hpp"

#include "models/process_list.hpp"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QLineEdit>

namespace memsample {

ProcessPicker::ProcessPicker(QWidget* parent, const std::filesystem::path& proc,
                             const std::function<void(std::uint32_t pid)>& take)
    : QDialog(parent) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Pick a process");
    auto* const search = new QLineEdit;
    search->setPlaceholderText("Search");
    auto* const processes = new TableView("processes");
    processes->set_table(list_processes(proc));
    auto* const buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    auto* const layout = new QVBoxLayout(this);
    layout->addWidget(search);
    layout->addWidget(processes, 1);
    layout->addWidget(buttons);
    resize(720, 440);

    processes->on_chosen = [this](std::size_t /*row*/) { accept(); };
    connect(search, &QLineEdit::textChanged, this, [processes](const QString& text) {
        processes->search(text);
        processes->selectRow(0);
    });
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(this, &QDialog::accepted, this, [processes, take] {
        for (const std::size_t row : processes->selected_rows()) {
            take(processes->subject_at(row).owner.pid.value_or(0));
        }
    });
}

} // namespace memsample
