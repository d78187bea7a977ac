#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sim/base/node.hpp"
#include "sim/base/quantity.hpp"
#include "sim/random/distribution.hpp"

namespace latecomer {

/// What a section of a scenario describes. `run` is the top level of the file.
enum class Kind : std::uint8_t { run, publisher, topic, subscription, consumer, downstream, fault };
inline constexpr std::size_t num_kinds = 7;
const std::string& name_of(Kind kind);

enum class Type : std::uint8_t {
  flag,
  count,
  number,
  probability,
  duration,
  rate,
  bytes,
  delay,    ///< A distribution of durations.
  size,     ///< A distribution of bytes.
  choice,   ///< One of `choices`.
  choices,  ///< A list of `choices`.
  text,     ///< Such as the name of another component; empty if not set.
  custom,   ///< Any data, which the setting's `parser` reads.
};

/// Where a value comes from. The first three are the user's own; the rest are inherited.
enum class Basis : std::uint8_t { given, imported, blank, documented, fitted, assumed, example, off };
const std::string& name_of(Basis basis);

/// A setting's value, as written and as parsed.
struct Value {
  Node written;
  Basis basis = Basis::given;
  std::string origin;  ///< "file:line", or empty.
  int layer = 0;       ///< Rises with each file or set of overrides.

  bool parsed = false;
  double number = 0;  ///< A flag, or a quantity in seconds, per second or bytes.
  Distribution distribution;
  std::shared_ptr<const void> custom;

  bool is_inherited() const { return basis > Basis::blank; }
};

/// The one declaration of a setting. Validation, overrides, `explain`, calibration and the reference page read it.
struct Setting {
  using Parser = std::shared_ptr<const void> (*)(const Node&);
  using Defaults = std::vector<std::pair<std::string, Node>>;
  struct Profile {
    std::string choice;
    Basis basis;
    Defaults defaults;
  };

  Kind kind;
  std::string name;
  Type type;
  std::string help;
  Value fallback;  ///< Its value in `ideal`.
  double min = 0;
  double max = 0;
  bool min_is_excluded = false;
  bool allows_unlimited = false;
  double plausible_min = undefined;  ///< Where calibration looks, if narrower than the range.
  double plausible_max = undefined;
  std::vector<std::string> choices{};
  std::vector<Profile> profiles{};
  Parser parser = nullptr;
  std::vector<std::string> brokers{};  ///< Those that have it; empty for all.
  std::string selector{};  ///< A setting of the same section, which must be one of `selected` for this to have effect.
  std::vector<std::string> selected{};

  Setting& range(double least, double most);
  Setting& positive();
  Setting& or_unlimited();
  Setting& plausible(double least, double most);
  Setting& one_of(const std::vector<std::string>& more_choices);
  /// A choice that brings defaults for other settings of its section. They replace earlier inherited values, and never
  /// the user's own.
  Setting& implies(std::string choice, Basis basis, Defaults defaults);
  Setting& parsed_by(Parser custom_parser);

  Unit unit() const;
  bool is_quantity() const { return type >= Type::count && type <= Type::bytes; }
  bool is_distribution() const { return type == Type::delay || type == Type::size; }
  /// What it accepts, for people.
  std::string describe_range() const;
  /// Fills in the parsed fields of `value`, or refuses it.
  void parse(Value& value) const;
};

}  // namespace latecomer
