// How sbatch reads a script and its options. tests/neighbours runs the commands themselves.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>

#include "tools/slurm/directives.h"
#include "tools/slurm/request.h"

namespace bobbin::slurm {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Result<JobRequest> request_of(const std::string& lines) {
  const Directives read = BOBBIN_TRY(read_directives("#!/bin/sh\n" + lines, "job.sh"));
  return make_request(Program::kSbatch, read.options);
}

template <class T>
std::string refusal_of(const Result<T>& result) {
  return result ? "accepted" : result.error().text();
}

TEST(Sbatch, reads_quoted_and_escaped_values) {
  for (const auto& [typed, meant] : std::vector<std::pair<std::string, std::string>>{
           {R"(-o "/a\ b/x")", "/a b/x"},
           {R"(--output='a # "b"' # c)", R"(a # "b")"},
           {R"(-oa\ b\#c#d)", "a b#c"},
           {"\t--out  nf-A_(s_2)$HOME\t", "nf-A_(s_2)$HOME"},
           {R"(-o 5\'UTR"é ü"x)", "5'UTRé üx"}}) {
    const auto request = request_of("#SBATCH " + typed);
    ASSERT_TRUE(request) << refusal_of(request);
    EXPECT_EQ(request->text("output"), meant);
  }
}

TEST(Sbatch, reads_only_the_lines_before_the_first_command) {
  const auto read = read_directives(
      "#!/bin/sh\n\n # note\n##SBATCH -c 2\n# SBATCH -c 3\n #SBATCH -c 4\n#SBATCH\n#SBATCH -c 5 "
      "-H\n"
      "true\n#SBATCH -c 6\n",
      "job.sh");
  ASSERT_TRUE(read);
  ASSERT_EQ(read->options.size(), 2U);
  EXPECT_EQ(read->options[0].word(), "--cpus-per-task=5");
  EXPECT_EQ(read->options[1].word(), "--hold");
  EXPECT_THAT(read->cautions, ElementsAre(HasSubstr("job.sh line 10")));
}

TEST(Sbatch, names_what_is_wrong_with_a_script) {
  using namespace std::string_literals;
  for (const auto& [script, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "empty"},
           {"echo\n", "interpreter"},
           {"#!/bin/sh\n#SBATCH -c 1\r\n", "CRLF"},
           {"\xEF\xBB\xBF#!/bin/sh\n", "byte order mark"},
           {"\177ELF\0"s, "--wrap"}}) {
    EXPECT_THAT(refusal_of(read_directives(script, "job.sh")), HasSubstr(cause));
  }
}

TEST(Sbatch, names_the_line_and_the_option_that_it_refuses) {
  for (const auto& [typed, cause] :
       std::vector<std::pair<std::string, std::string>>{{"-J 'open", "not closed"},
                                                        {"-J a\\", "backslash"},
                                                        {"-J my job", "'job' is not an option"},
                                                        {"--tiem=5", "did you mean --time?"},
                                                        {"-HY", "no option -Y"},
                                                        {"--hold=1", "--hold takes no value"},
                                                        {"--time", "--time lacks its value"},
                                                        {"-o ''", "empty"},
                                                        {"-o ~/x.out", "no shell"},
                                                        {"-N 2-4", "one machine"},
                                                        {"--begin=tomorrow", "cannot honour"},
                                                        {"-c 0", "--cpus-per-task=0"},
                                                        {"--mem=1.5G", "not a size"},
                                                        {"-t 1:2:3:4", "not a time"},
                                                        {"-t 99999999999999-0", "not a time"},
                                                        {"-a 5-1", "indices"},
                                                        {"-a 1,", "indices"},
                                                        {"-a 0-99999999999", "at most"},
                                                        {"--signal=SEGV", "cannot pass"},
                                                        {"--gres=gpu:a100:x", "whole number"}}) {
    const std::string refusal = refusal_of(request_of("\n#SBATCH " + typed));
    EXPECT_THAT(refusal, HasSubstr("job.sh line 3: "));
    EXPECT_THAT(refusal, HasSubstr(cause));
  }
}

TEST(Sbatch, multiplies_sizes_and_lets_the_later_option_win) {
  const auto request = request_of(
      "#SBATCH -N 9 --mem=1T -n 3 --ntasks-per-node=8 --gpus-per-task=a100:2 --qos=long\n"
      "#SBATCH --account= --ntasks-per-socket=2\n"
      "#SBATCH -N 1-2 --cpus-per-gpu=2 --mem-per-cpu=1GB -L matlab:2,stata --gres=tmp:10G --signal "
      "B:USR2@30\n");
  ASSERT_TRUE(request) << refusal_of(request);
  EXPECT_EQ(request->all_gpus(), 6U);
  EXPECT_EQ(request->all_cores(), 12U);
  EXPECT_EQ(request->all_memory_mb(), 12 * 1024);
  EXPECT_EQ(request->resources,
            (std::map<std::string, std::int64_t>{{"matlab", 2}, {"stata", 1}, {"tmp", 10240}}));
  EXPECT_EQ(request->alarm->signal, SIGUSR2);
  EXPECT_TRUE(request->alarm->to_script);
  EXPECT_THAT(request->cautions,
              ElementsAre(HasSubstr("a100"), HasSubstr("--qos"), HasSubstr("--ntasks-per-socket")));
}

TEST(Sbatch, reads_times_and_sizes_as_slurm_does) {
  for (const auto& [typed, seconds] : std::map<std::string, int>{{"90", 5400},
                                                                 {"2:05", 125},
                                                                 {"49:00:01", 176401},
                                                                 {"1-2", 93600},
                                                                 {"1-2:03", 93780},
                                                                 {"1-2:03:04", 93784},
                                                                 {"unlimited", 0}}) {
    EXPECT_EQ(parse_time_limit(typed)->count(), seconds) << typed;
  }
  for (const auto& [typed, mb] :
       std::map<std::string, int>{{"500", 500}, {"1025K", 2}, {"2gb", 2048}, {"1T", 1 << 20}}) {
    EXPECT_EQ(*parse_megabytes(typed), mb) << typed;
  }
}

TEST(Sbatch, orders_an_arrays_indices_and_drops_repeats) {
  const auto array = parse_array("[30,007,1-3,10-25:5,2]%4");
  ASSERT_TRUE(array);
  EXPECT_THAT(array->indices, ElementsAre(1, 2, 3, 7, 10, 15, 20, 25, 30));
  EXPECT_EQ(array->at_once, 4U);
  EXPECT_EQ(format_indices(array->indices, true), "1-3,7,10-30:5");
  EXPECT_EQ(format_indices(array->indices, false), "1-3,7,10,15,20,25,30");
}

TEST(Sbatch, expands_patterns_once) {
  const Place place{.job = {12}, .index = 7, .name = "%j", .user = "ada", .step = 1, .task = 3};
  EXPECT_EQ(expand_pattern("%A_%3a.%s.%t %5x %u 100%% %q %", place), "12_007.1.3 %j ada 100% %q %");
  EXPECT_EQ(expand_pattern("%j %J", place), "12000000007 12000000007.1");
  EXPECT_EQ(expand_pattern("a\\%j", place), "a%j");
}

}  // namespace
}  // namespace bobbin::slurm
