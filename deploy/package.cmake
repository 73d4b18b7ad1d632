# What `cmake --install` and `make package` put in place: the programs, the examples, the manual, and
# every library that the programs need beyond the C library, so that the result runs from any folder.
set(private_libraries lib/banditd)
set_target_properties(banditd banditctl PROPERTIES INSTALL_RPATH "$ORIGIN/../${private_libraries}")
# RPATH, unlike RUNPATH, also finds the libraries' own dependencies.
target_link_options(banditd PRIVATE LINKER:--disable-new-dtags)
target_link_options(banditctl PRIVATE LINKER:--disable-new-dtags)

install(TARGETS banditd banditctl RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib OUTPUT_VARIABLE library_folders)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION ${private_libraries}
        DIRECTORIES ${library_folders}
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so")
install(DIRECTORY client/examples/ DESTINATION share/banditd/examples USE_SOURCE_PERMISSIONS)
install(DIRECTORY proto/bandit DESTINATION share/banditd/proto)
install(DIRECTORY deploy/monitoring deploy/systemd DESTINATION share/banditd)
install(DIRECTORY docs DESTINATION share/banditd)
install(FILES README.md CHANGELOG.md DESTINATION share/banditd)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME banditd-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
