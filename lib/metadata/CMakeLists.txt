find_path(CLCL_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(clcl_metadata STATIC
  affine.cpp digest.cpp edits.cpp evaluator.cpp evaluator_arithmetic.cpp evaluator_conditions.cpp
  evaluator_floats.cpp expression.cpp footprint.cpp fusion.cpp json.cpp region.cpp sweep.cpp
  table.cpp validate.cpp variant.cpp build_options.cpp compact.cpp trailer.cpp)
target_include_directories(clcl_metadata PUBLIC .. PRIVATE "${CLCL_XXHASH_INCLUDE_DIR}")
target_compile_definitions(clcl_metadata PUBLIC CLCL_VERSION="${PROJECT_VERSION}")
target_link_libraries(clcl_metadata PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
