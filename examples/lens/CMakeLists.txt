cmake_minimum_required(VERSION 3.13)
project(lens C)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_executable(lens src/main.c src/diffraction.c src/image.c)
target_include_directories(lens PRIVATE include)
target_link_libraries(lens PRIVATE m)
