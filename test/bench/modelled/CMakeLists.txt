find_package(OpenCL REQUIRED)

add_library(modelled-driver MODULE driver/memory.cpp driver/model.cpp driver/platform.cpp
  driver/program.cpp driver/queue.cpp driver/timeline.cpp)
target_include_directories(modelled-driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(modelled-driver PRIVATE Threads::Threads)
target_compile_options(modelled-driver PRIVATE -O1)
# A loader may unload a driver, whose thread lives on.
target_link_options(modelled-driver PRIVATE "LINKER:-Bsymbolic" "LINKER:-z,nodelete")

add_executable(modelled-loops loops/catalogue.cpp loops/describe.cpp loops/execute.cpp
  loops/kernels.cpp loops/main.cpp)
target_include_directories(modelled-loops PRIVATE ../..)
target_link_libraries(modelled-loops PRIVATE OpenCL::OpenCL)
target_compile_options(modelled-loops PRIVATE -O1)
add_dependencies(modelled-loops modelled-driver)
