#pragma once

#include <string>
#include <vector>

#include "store/database.h"

// Between the seam's values and SQL, and PostgreSQL's.
namespace jobfit::store::postgres {

/// PostgreSQL's number for a type.
using Type = unsigned;
constexpr Type kNoType = 0;
constexpr Type kText = 25;

/// kNoType for NULL.
Type type_of(const Value& value);

/// In the binary format. It points into `value`, or into `room`.
std::string_view encode(const Value& value, std::string& room);
/// The same the other way.
Result<Value> decode(Type type, std::string_view bytes, std::string& room);

/// Turns each `?` into `$N`, or into NULL where its type is kNoType.
std::string number_parameters(std::string_view sql, std::span<const Type> types);

/// As Database::with_types. Text is made to compare byte by byte, whatever the database's locale.
std::string with_types(std::string_view definition);

}  // namespace jobfit::store::postgres
