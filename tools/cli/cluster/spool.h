// The folder through which a run and its elements talk, on a file system that they share. Each file
// has one writer and is complete before it has its name, so nothing needs a lock and a reader on
// another host never sees part of one. Both sides are the same program, so records are in the
// wire's format.
//
//   order, tasks/ELEMENT    by the run, before it submits
//   drafts/, reports/       by the elements; the run removes a report when it has been printed
//   logs/ELEMENT            by Slurm
//   halted/                 empty, by whoever first knows of a failure under --halt
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "am/batch/batch.h"
#include "core/base/fd.h"
#include "core/protocol/control.h"

namespace bobbin::cli::cluster {

// What all elements have in common.
struct Order {
  std::uint32_t protocol = control::kProtocolVersion;
  std::string release = BOBBIN_VERSION;
  control::Submit job;  // without an environment: Slurm carries that
  std::uint32_t retries = 0;
  batch::Halt halt = batch::Halt::kNever;
  Resource largest;         // memory and cores
  std::uint32_t lanes = 0;  // the most tasks at once; zero is all that the allocation holds
  BOBBIN_FIELDS(protocol, release, job, retries, halt, largest, lanes)
};

struct Assignment {
  Launch launch;
  Resource size;
  BOBBIN_FIELDS(launch, size)
};

// What has happened in an element since its last report.
struct Report {
  struct Try {
    TaskTry id;
    batch::Verdict verdict = batch::Verdict::kSucceeded;
    TaskExit exit;  // its output is joined, in the report's own file
    BOBBIN_FIELDS(id, verdict, exit)
  };
  enum class End : std::uint8_t {
    kNotYet,
    kFinished,  // it has run all that it will
    kCutOff,    // by a signal, whose cause only Slurm knows
    kFailed,
  };

  std::vector<Try> tries;
  std::uint64_t running = 0;  // now
  End end = End::kNotYet;
  std::string failure;
  BOBBIN_FIELDS(tries, running, end, failure)
};

struct ReportName {
  std::uint32_t element = 0;
  std::uint32_t life = 0;  // how often Slurm has requeued the element
  std::uint64_t number = 0;

  friend auto operator<=>(const ReportName&, const ReportName&) = default;
};

class Spool {
 public:
  // A new one, below the current folder.
  static Result<Spool> create();
  explicit Spool(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::string script() const { return folder_ + "/script"; }
  [[nodiscard]] std::string log(const std::string& element) const {
    return folder_ + "/logs/" + element;
  }
  [[nodiscard]] std::string draft(const ReportName& name) const { return file("drafts", name); }
  [[nodiscard]] std::string report(const ReportName& name) const { return file("reports", name); }

  [[nodiscard]] Status write_order(const Order& order) const;
  [[nodiscard]] Result<Order> read_order() const;
  [[nodiscard]] Status write_share(std::uint32_t element,
                                   const std::vector<Assignment>& tasks) const;
  [[nodiscard]] Result<std::vector<Assignment>> read_share(std::uint32_t element) const;

  // Ends the draft, which holds its tries' output, with `news`, and makes it a report.
  [[nodiscard]] Status publish(const ReportName& name, Fd draft_file, const Report& news) const;
  // In order.
  [[nodiscard]] Result<std::vector<ReportName>> list_reports() const;
  [[nodiscard]] Result<Report> read_report(const ReportName& name) const;
  // The path of a report, which is removed with the last copy of this.
  [[nodiscard]] std::shared_ptr<const std::string> claim(const ReportName& name) const;

  void mark_halted() const;
  [[nodiscard]] bool is_halted() const;

  void remove() const;

 private:
  [[nodiscard]] std::string file(const char* kind, const ReportName& name) const;

  std::string folder_;
};

}  // namespace bobbin::cli::cluster
