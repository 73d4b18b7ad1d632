add_subdirectory(lib)
add_subdirectory(sim)
add_subdirectory(eval)
add_subdirectory(ctl)
