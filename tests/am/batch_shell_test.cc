// Quoting, judged by a real bash.
#include <gtest/gtest.h>

#include <random>

#include "am/batch/shell.h"
#include "tests/support/process.h"
#include "tests/support/temp_dir.h"

namespace bobbin::batch {
namespace {

using Texts = std::vector<std::string>;

Result<std::string> script_for(const Texts& command, const Texts& items) {
  std::vector<Word> words;
  for (const std::string& typed : command) words.push_back(Word::parse(typed));
  const auto script = BOBBIN_TRY(ShellScript::parse(words));
  return script.fill({.items = items, .number = 1});
}

std::string bash(const std::string& script) {
  const testing::TempDir folder;
  folder.write("file", "");  // for a glob to match
  const auto ran = testing::run({.arguments = bash_arguments(script), .directory = folder.path()});
  EXPECT_EQ(ran.err, "") << script;
  return ran.out;
}

Texts awkward_items() {
  Texts items{"a b", "5'UTR", "$(echo ran)", "`echo ran`", "-n",    "é ü",  "\"",
              "\\",  "*",     "~",           "",           "2",     "a\nb", "'; echo ran",
              "x,y", "{}",    "END",         "\x1b[0m",    "$HOME", "!!"};
  constexpr std::string_view kAlphabet = "'\"\\$`(){}[]; \t\n&|<>*?#~=!a1";
  std::mt19937 random(1);
  for (int count = 0; count < 60; ++count) {
    std::string& item = items.emplace_back();
    for (auto length = 1 + random() % 8; length > 0; --length) {
      item += kAlphabet[random() % kAlphabet.size()];
    }
  }
  return items;
}

TEST(Shell, an_item_arrives_exactly_wherever_its_placeholder_stands) {
  struct Case {
    std::string script;
    std::string before;
    std::string after;
  };
  const std::vector<Case> cases{
      {R"(printf '[%s]' {})", "[", "]"},
      {R"(printf '[%s]' 'a {} b')", "[a ", " b]"},
      {R"(printf '[%s]' "it's {}b")", "[it's ", "b]"},
      {R"(printf '[%s]' $'\'{}\t')", "['", "\t]"},
      {R"(printf '[%s]' \"{}\')", "[\"", "']"},
      {R"sh(printf '[%s]' "$(printf '%s' {} '.')")sh", "[", ".]"},
      {R"sh(printf '[%s]' "$(printf '%s' "{}."){#}")sh", "[", ".1]"},
      {R"(printf '[%s]' "`printf '%s' '{}.'`")", "[", ".]"},
      {R"sh(printf '[%s]' "$(case a in a) printf %s {}. ;; esac)")sh", "[", ".]"},
      {R"(x=y; printf '[%s]' $x{})", "[y", "]"},
      {R"(printf '[%s]' ${})", "[$", "]"},
      {R"(printf '[%s]' "\{}")", "[\\", "]"},
      {R"(printf '[%s]' \{})", "[", "]"},
      {R"(printf '[%s]' {}>out; cat out)", "[", "]"},
      {R"(f() { printf '[%s]' "${nothing:-{}.}"; }; f other)", "[", ".]"},
      {"# it's {}\nprintf '[%s]' $((1 << 2)){}", "[4", "]"},
      {"cat <<END\nit's\n{}\nEND\nprintf 'x'", "it's\n", "\nx"},
      {"cat <<'END'\n\"\nEND\nprintf %s {}", "\"\n", ""},
  };
  const Texts items = awkward_items();
  for (const Case& each : cases) {
    std::string script;
    std::string expected;
    for (const std::string& item : items) {
      script += *script_for({each.script}, {item}) + "\n";
      expected += each.before + item + each.after;
    }
    EXPECT_EQ(bash(script), expected) << each.script;
  }
}

TEST(Shell, later_words_stay_exact_unless_they_start_as_shell_text) {
  EXPECT_EQ(bash(*script_for({"printf", "[%s]\\n", "a b", "", "*", "it's {}"}, {"x y"})),
            "[a b]\n[]\n[*]\n[it's x y]\n");
  EXPECT_EQ(bash(*script_for({"x=1; echo", "$x", "{}", "| tr a-z A-Z", ">", "o", "&&", "cat", "o"},
                             {"a;b"})),
            "1 A;B\n");
  EXPECT_EQ(bash(*script_for({"printf '[%s]'\n", "{}"}, {"a b", "c"})), "[a b][c]");
}

TEST(Shell, plain_items_are_written_in_place) {
  EXPECT_EQ(*script_for({"gzip < {} > '{.}.gz'"}, {"d/a-1.csv"}), "gzip < d/a-1.csv > 'd/a-1.gz'");
}

TEST(Shell, arithmetic_takes_only_whole_numbers) {
  EXPECT_EQ(bash(*script_for({"echo $(( ({} + 1) * 2 )) {}"}, {"-4"})), "-6 -4\n");
  for (const char* script : {"echo $(({}))", "(( {} > 1 ))", "echo \"$[{}]\""}) {
    EXPECT_FALSE(script_for({script}, {"a[$(echo ran)]"})) << script;
  }
}

TEST(Shell, a_placeholder_in_a_quoted_here_document_is_refused) {
  const auto script = script_for({"cat <<'END'\n{}\nEND"}, {"a"});
  ASSERT_FALSE(script);
  EXPECT_NE(script.error().text().find("{{}}"), std::string::npos);
}

TEST(Shell, a_printed_command_is_one_harmless_line_that_runs_the_same) {
  Texts arguments{"printf", "[%s]"};
  std::string expected;
  for (const std::string& item : awkward_items()) {
    arguments.push_back(item);
    expected += "[" + item + "]";
  }
  const std::string line = command_line(arguments);
  EXPECT_EQ(line.find_first_of("\n\t\x1b"), std::string::npos);
  EXPECT_EQ(bash(line), expected);
  EXPECT_EQ(command_line(bash_arguments("a | b")), "a | b");
  EXPECT_EQ(command_line(bash_arguments("a\nb")), "bash -o pipefail -c -- $'a\\nb'");
}

}  // namespace
}  // namespace bobbin::batch
