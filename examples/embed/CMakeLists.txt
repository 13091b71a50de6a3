cmake_minimum_required(VERSION 3.18)
project(embed CXX)

find_package(graft REQUIRED)
add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE graft::graft)
