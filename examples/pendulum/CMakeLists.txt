cmake_minimum_required(VERSION 3.13)
project(pendulum C)

add_executable(pendulum pendulum.c)
target_link_libraries(pendulum PRIVATE m)
