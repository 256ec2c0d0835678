# cmake -S examples/app -B app -DCMAKE_PREFIX_PATH=/path/to/the/library && cmake --build app
cmake_minimum_required(VERSION 3.16)
project(TilesmithExample C)

find_package(Tilesmith REQUIRED)

add_executable(app main.c)
target_link_libraries(app PRIVATE Tilesmith::tilesmith)

add_executable(app_static main.c)
target_link_libraries(app_static PRIVATE Tilesmith::tilesmith_static)
